"""Recognising and converting the values of a column, whether it came from a file or a frame."""
