"""Everything below the interface. Nothing in here is public; see the top-level package."""
