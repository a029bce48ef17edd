"""FBX: its writer and its player."""
