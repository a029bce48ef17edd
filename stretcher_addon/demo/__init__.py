"""The scene that `stretcher demo` writes."""
