"""A straight tether: an object or bone that faces its target and scales to reach it."""
