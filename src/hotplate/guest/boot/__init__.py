"""Plays the part of the sandbox's servers, by running their scripts under bubblewrap."""
