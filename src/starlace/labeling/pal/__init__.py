"""PAL, PageRank active learning (Deng, Liu, Huang and Wang, doi:10.11992/tis.201804052).

Rank the rows, keep the top ones as representatives, arrange those in a binary tree, and cut the tree into
ever smaller blocks while asking about each. Steps marked (R) are reconstructed; see docs/internals/pal.md.
"""

from starlace.labeling.pal.options import PAL

__all__ = ["PAL"]
