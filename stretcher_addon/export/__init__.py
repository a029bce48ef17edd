"""Writing glTF, FBX, USD and Alembic files, and verifying them."""
