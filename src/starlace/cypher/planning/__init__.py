"""From clauses to stages, each of which turns one stream of rows into another."""
