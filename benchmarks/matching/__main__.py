"""Times subgraph matching against its peers, on one thread, and checks every count on the way.

    python -m benchmarks.matching DATA limit --daf PATH        400 queries at a limit of 100,000
    python -m benchmarks.matching DATA wordnet --daf PATH      the same on WordNet, which has five labels
    python -m benchmarks.matching DATA totals                  exact totals within a time-out
    python -m benchmarks.matching DATA engines                 the bitset engine against the general one
    python -m benchmarks.matching DATA listing                 against vf3py, igraph and rustworkx
    python -m benchmarks.matching DATA few-labels --daf PATH   a generated power-law graph
    python -m benchmarks.matching DATA patterns                analysts' patterns, against DuckDB
    python -m benchmarks.matching DATA investigations          15 queries, against DuckDB and LadybugDB
    python -m benchmarks.matching DATA lsqb                    LSQB on a generated graph, against the same
    python -m benchmarks.matching DATA preparation             1 and 10 million edges

DATA holds the folders matching/, linked/ and cypher/. PATH is built from github.com/SNUCSE-CTA/DAF.
For `wordnet`, DATA is the folder dataset/wordnet of github.com/EricaGuoQiuyu/FlowSC.
`listing` needs Linux and `pip install networkx vf3py igraph rustworkx`; vf3py needs a newer libstdc++ than
Debian 12's, so put conda-forge's in LD_PRELOAD. The others need `pip install duckdb ladybug`.
"""

import argparse
import os
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"  # before Polars is imported

from benchmarks.matching import generated, investigations, labelled, linked, lsqb

BENCHMARKS = {
    "limit": labelled.limit,
    "wordnet": labelled.wordnet,
    "totals": labelled.totals,
    "engines": labelled.engines,
    "listing": labelled.listing,
    "few-labels": generated.few_labels,
    "patterns": linked.patterns,
    "investigations": investigations.investigations,
    "lsqb": lsqb.lsqb,
    "preparation": generated.preparation,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("benchmark", choices=BENCHMARKS)
parser.add_argument("--daf", type=Path)
parser.add_argument("--timeout", type=float, default=1.0, help="seconds for one query (default: 1)")
parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth query")
options = parser.parse_args()
if options.benchmark in ("limit", "wordnet", "few-labels") and options.daf is None:
    parser.error("this benchmark needs --daf")
BENCHMARKS[options.benchmark](options)
