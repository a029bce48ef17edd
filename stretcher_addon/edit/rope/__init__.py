"""Edits that only ropes have."""
