"""Subgraph matching against DAF, Python libraries and DuckDB."""
