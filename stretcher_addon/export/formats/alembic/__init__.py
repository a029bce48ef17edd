"""Alembic: its writer and its player."""
