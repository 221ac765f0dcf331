"""Saved plans: made by one command, reviewed by people, and applied by another command."""
