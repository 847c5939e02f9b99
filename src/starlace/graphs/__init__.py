"""Graphs, their file formats and link features."""
