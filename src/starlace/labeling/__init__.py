"""Active learning by PageRank."""
