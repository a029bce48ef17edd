"""Finding out what stretchers, and the things around them, do at any time."""
