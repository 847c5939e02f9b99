"""Typed columns as vectors."""
