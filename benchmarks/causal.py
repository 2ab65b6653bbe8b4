"""Time PC through the causal-learn adapter, beside causal-learn's own kernel test.

Usage: python benchmarks/causal.py MEASUREMENTS GRAPH, with the files that examples/sachs.py takes.
"""

import re
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc
from tables import table

from isa.adapters import causallearn

if __name__ == "__main__":
    cells = pd.read_csv(sys.argv[1], sep="\t", nrows=853)
    truth = set(map(frozenset, re.findall(r"(\w+) --> (\w+)", Path(sys.argv[2]).read_text())))
    ours = {"indep_test": causallearn.register(), "surrogates": "permute", "n_jobs": 1}

    def search(name, options):
        pc(cells.to_numpy()[:50, :3], show_progress=False, **options)  # loads compiled code
        start = time.process_time()
        graph = pc(cells.to_numpy(), 0.05, show_progress=False, **options).G.graph
        seconds = time.process_time() - start
        found = {frozenset(cells.columns[pair]) for pair in np.argwhere(graph)}
        return name, str(len(found & truth)), str(len(found - truth)), seconds

    tests = {"`independence_test`": ours, "KCI": {"indep_test": "kci"}}
    heading = ["Test", "Reference edges found", "Other edges", "Processor seconds"]
    table(heading, (search(*test) for test in tests.items()))
