"""Running one task over many files in worker processes."""
