"""Finds the rows of a table that describe one thing, with no labels.

`records` tidies the cells, `candidates` proposes pairs, `comparison` says how each pair's cells agree,
`mixture` turns that into odds, and `groups` joins the pairs. `linkage` runs these steps. A table with
nothing like a name goes to `distances` instead.
"""
