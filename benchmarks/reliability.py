"""Whether scores mean what they say: `python benchmarks/reliability.py ../shared/scans/rooms plot.png`."""

from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from yardstick import Yardstick

import coseg

BINS = 10
CASES = ("10 dabs, same room", "10 dabs, other rooms", "3 labelled rooms, other rooms")


def tally(claimed, came_true):
    """(3, BINS): rows, the sum of their probabilities, and how many came true."""
    bins = np.minimum(claimed * BINS, BINS - 1).astype(int)
    return np.array([np.bincount(bins, weights, BINS) for weights in (None, claimed, came_true)])


def measure(stick, model):
    """By case, tallies of the class's score, of all rows' confidence, and of the proposed rows'."""
    scans, method, totals = stick.scans, stick.method(model), np.zeros((len(CASES), 3, 3, BINS))
    encoded = [method.encode(scan.path) for scan in scans]
    for target in range(1, len(stick.names) + 1):
        having = [
            i for i, scan in enumerate(scans) if (scan.truth == target).sum() >= stick.script.MIN_POINTS
        ]
        if len(having) < 3:
            continue
        shown = np.random.default_rng(target).permutation(having)[:3].tolist()
        paints = [
            {i: stick.script.paint(method, scans[i], encoded[i], target, stick.unit, i)[0]} for i in shown
        ]
        paints.append({i: np.where(scans[i].truth < 0, -1, scans[i].truth == target) for i in shown})
        for paint in paints:
            support = model.learn([(encoded[i], labels) for i, labels in paint.items()])
            for i, scan in enumerate(scans):
                prediction = model.segment(encoded[i], support)
                rows = (scan.truth >= 0) & (paint.get(i, -1) < 0)
                wanted, found, sure = (
                    scan.truth[rows] == target,
                    prediction.labels[rows] == 1,
                    prediction.confidence[rows],
                )
                totals[2 if len(paint) > 1 else int(i not in paint)] += [
                    tally(prediction.score(1)[rows], wanted),
                    tally(sure, found == wanted),
                    tally(sure[found], wanted[found]),
                ]
    return totals


def main(folder: Path, plot: Path, weights: Path | None = None, cache: Path | None = None):
    model = coseg.Segmenter(weights, cache=coseg.EncodingCache(cache) if cache else None)
    figure = Figure(figsize=(4.8, 4.6), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for case, (scores, everywhere, proposed) in zip(CASES, measure(Yardstick(folder), model), strict=True):
        axes.plot(*(scores[1:] / scores[0]), "o-", label=case)
        errors = [100 * np.abs(sums[1] - sums[2]).sum() / sums[0].sum() for sums in (everywhere, proposed)]
        claimed, right = 100 * proposed[1:].sum(axis=1) / proposed[0].sum()
        print(
            f"{case}: calibration error {errors[0]:.1f} on all rows, {errors[1]:.1f} on proposed ones, "
            f"which claim {claimed:.0f}% and are {right:.0f}% right"
        )
    axes.set(xlabel="Score of the class", ylabel="Share of those rows that have it", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    figure.savefig(plot)


if __name__ == "__main__":
    typer.run(main)
