"""Answers about rows, and the predictions that follow from them."""
