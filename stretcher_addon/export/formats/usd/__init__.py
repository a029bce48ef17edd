"""USD: its writer and its player."""
