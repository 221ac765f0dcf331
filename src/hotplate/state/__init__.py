"""The typed records of stacks and resources, and their stored forms. There is no SQL here."""
