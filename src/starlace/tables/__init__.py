"""Reading files, column kinds, and encoding rows as vectors."""
