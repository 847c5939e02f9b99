"""The general engine: backtracking over sorted lists, for any pattern on a graph of any size."""
