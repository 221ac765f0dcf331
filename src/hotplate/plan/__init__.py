"""What an operation would change. Nothing here calls a cloud or a database."""
