"""glTF: its writer and its player."""
