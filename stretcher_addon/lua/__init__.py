"""The game's Lua: read as text, never run."""
