"""The sweep: exact totals of long, thin patterns, by dynamic programming with inclusion and exclusion.

The pattern's nodes are added one at a time. Those added are the past, and those of the past that still have a
neighbour in the future are the boundary. A table counts the mappings of the past by the boundary's images and
by a set of clashes: data nodes that the rest of the past covers, and that the future is bound to cover too.

- A new node takes a data node that is not in the set, or takes one out of the set and changes the sign.
- The image of a node that leaves the boundary may join the set, or be forgotten.

At the end the set is empty, and the mappings that use a data node twice have cancelled out. A set never holds
more of a label than the past or the future has, so the work is about the square root of a search's.
"""
