"""Subgraph matching."""
