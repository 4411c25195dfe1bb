"""Time and peak memory of the paper's full-size network: `python benchmarks/paper_step.py`.

Every block is a corner of a room with a table, dense enough to fill the 20,480 points.
"""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import typer

import coseg
from coseg.devices import choose_device
from coseg.models.paper_network import PaperNetwork
from fspcs_training import settings
from fspcs_training.datasets.labelled import LabelledScene
from fspcs_training.segmentation.blocks import Blocks, prepare
from fspcs_training.segmentation.commands import Training
from fspcs_training.segmentation.episodes import Sampler
from fspcs_training.segmentation.learner import EpisodicLoss

NAMES = {1: "floor", 2: "ceiling", 3: "table", 4: "wall"}
# Each surface's label, corner and size, in metres.
SURFACES = [
    (1, (0, 0, 0), (1, 1, 0.01)),
    (2, (0, 0, 3), (1, 1, 0.01)),
    (3, (0, 0, 0.75), (1, 1, 0.01)),
    (4, (0, 0, 0), (1, 0.01, 3)),
    (4, (0, 0, 0), (0.01, 1, 3)),
]


def corner(seed):
    rng = np.random.default_rng(seed)
    points = np.vstack([start + size * rng.random((30_000, 3)) for _, start, size in SURFACES])
    scene = coseg.Scene.from_arrays(points, rng.integers(256, size=points.shape, dtype=np.uint8))
    return LabelledScene(str(seed), scene, np.repeat([label for label, _, _ in SURFACES], 30_000), NAMES)


def seconds(work, repeats):
    """The median by the clock and by the processor, after one run that compiles."""
    times = []
    for _ in range(repeats + 1):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        times.append([time.perf_counter(), time.process_time()] - start)
    return np.median(times[1:], axis=0)


def main(config: str = "s3dis", ways: int = 1, shots: int = 1, repeats: int = 3, device: str = "cpu"):
    setting = settings.checked(Training, settings.load(config) | {"ways": ways, "shots": shots})
    count = ways * (shots + 1)
    with tempfile.TemporaryDirectory() as folder:
        list(prepare(map(corner, range(count)), Path(folder), [["floor"]]))
        sampler = Sampler(Blocks.open(Path(folder)), setting)
        drawn = sampler.draw(sampler.episode([4, 3, 2][:ways], np.random.default_rng(0)))
    network = PaperNetwork(setting, list(NAMES.values()), 1.0).to(choose_device(device))
    learner = EpisodicLoss(network, NAMES, ignored=[], background_weight=setting.episodic.background_weight)
    optimizer = torch.optim.AdamW(network.parameters(), 5e-5, fused=True)

    def step():
        loss = sum(learner.train()(drawn, epoch=1).values())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()  # waits for a GPU

    print(f"{ways}-way {shots}-shot: {count} blocks of {len(drawn.queries[0].labels):,} points, in float32")
    for name, work in [("Test", lambda: learner.eval().predict(drawn)), ("Training step", step)]:
        clock, processor = seconds(work, repeats) / count
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{name}: {clock:.2f} s a block ({processor:.2f} s of processor time), {peak:.1f} GB at most")


if __name__ == "__main__":
    typer.run(main)
