"""The reduced Prototypical VoteNet beside its comparisons, equally trained on generated rooms.

    python benchmarks/detector.py build/detector

It goes on where it stopped. Each seed draws other shots, first weights and batches.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from fspcs_training import settings
from fspcs_training.detection import commands, generated

SEEDS = (0, 1)
# The method that is trained, and the settings that it is scored with.
METHODS = {
    "Prototypical VoteNet": ("prototypical", {}),
    "Meta VoteNet": ("meta", {}),
    "VoteNet + KNN": ("votenet", {"method": "knn"}),
    "VoteNet": ("votenet", {}),
}


def measure(work, name, seed):
    """Novel AP25 and AP50, then base AP25 and AP50."""
    method, scoring = METHODS[name]
    data, run = work / "data", work / f"{method}-{seed}"
    if not (run / commands.DETECTOR).exists():
        changes = [f"network.method={method}", f"label_seed={seed}", f"schedule.seed={seed}"]
        values, start = settings.overridden(settings.load("fs-generated"), changes), time.process_time()
        for line in commands.train(values, data, run, "cpu"):
            print(f"{time.process_time() - start:4.0f} s of CPU  {line}", flush=True)
    out = work / f"scores-{scoring.get('method', method)}-{seed}"
    if not out.exists():
        print(*commands.evaluate(scoring, run / commands.DETECTOR, data, out, "cpu"), sep="\n", flush=True)
    means = json.loads((out / commands.RESULTS).read_text())["means"]
    return [value for group in means.values() for value in group.values()]


def main(work):
    if not (work / "data").exists():
        print(generated.prepare(work / "data", 300, 100))
    figures = np.array([[measure(work, name, seed) for name in METHODS] for seed in SEEDS])
    print("| Method | Novel AP25 | Novel AP50 | Base AP25 | Base AP50 |\n|---|---|---|---|---|")
    for name, row in zip(METHODS, figures.transpose(1, 2, 0), strict=True):
        cells = [f"{runs.mean():.1f} ({', '.join(f'{run:.1f}' for run in runs)})" for runs in row]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
