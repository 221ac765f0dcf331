"""What each kind of operation does, with a file for each."""
