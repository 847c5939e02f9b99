"""Nearest neighbours on a satellite system graph."""
