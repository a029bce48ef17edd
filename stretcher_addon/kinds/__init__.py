"""The kinds of tether, one folder each."""
