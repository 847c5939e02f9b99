"""Atomic writes and the one file format for arrays."""
