"""The starlace command."""
