"""Atomic writes of files and folders, and the one file format for arrays."""
