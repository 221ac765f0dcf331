"""How guests and people reach a running operation: signals, waits, hooks and metadata."""
