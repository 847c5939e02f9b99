"""Prints Splink's group for each row of a CSV file. `benchmarks.duplicates` runs it, in Splink's environment.

Every table gets one recipe: lower-case cells without punctuation, Jaro-Winkler levels with term
frequencies, blocks on each column with over 50 values, and EM on the three most varied columns in turn.
"""

import sys
from contextlib import suppress
from itertools import combinations

import pandas as pd
import splink.comparison_library as comparisons
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

table = pd.read_csv(sys.argv[1], dtype=str)
table = table.apply(lambda cells: cells.str.lower().str.replace(r"\W+", " ", regex=True).str.strip())
varied = [name for name, count in table.nunique().sort_values(ascending=False).items() if count > 50]
settings = SettingsCreator(
    link_type="dedupe_only",
    comparisons=[
        comparisons.JaroWinklerAtThresholds(name, [0.92, 0.8]).configure(term_frequency_adjustments=True)
        for name in table
    ],
    blocking_rules_to_generate_predictions=[block_on(name) for name in varied],
)
linker = Linker(DuckDBAPI().register(table.assign(unique_id=range(len(table)))), settings, log_level="ERROR")
sure = [block_on(*pair) for pair in combinations(varied[:3], 2)]
linker.training.estimate_probability_two_random_records_match(sure, recall=0.8)
linker.training.estimate_u_using_random_sampling(200_000, seed=0)
for name in varied[:3]:
    if table[name].dropna().duplicated().any():
        with suppress(ValueError):  # a probability fell to 0, so the round is dropped
            linker.training.estimate_parameters_using_expectation_maximisation(block_on(name))
groups = linker.clustering.cluster_pairwise_predictions_at_threshold(linker.inference.predict(), 0.5)
print(*groups.as_pandas_dataframe().sort_values("unique_id")["cluster_id"])
