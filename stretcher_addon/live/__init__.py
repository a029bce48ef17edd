"""The handlers that pose stretchers while the artist works."""
