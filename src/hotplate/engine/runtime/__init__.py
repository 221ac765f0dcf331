"""The machinery of one running operation: its state, its journal, its cloud calls and its guard."""
