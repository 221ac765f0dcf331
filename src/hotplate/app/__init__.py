"""Each use case, once. The front ends parse their input, call this, and present the result."""
