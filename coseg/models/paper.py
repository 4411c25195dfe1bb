"""The paper's configuration on whole scenes, from sparse paint, for any number of classes and shots."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from coseg.devices import in_batches
from coseg.encoders import Draft, EncodedScene, Progress, Superpoints
from coseg.encoders.stratified import scenes
from coseg.encoders.stratified.blocks import cut, thin, to_batch, to_inputs
from coseg.head.paint import Paint
from coseg.head.paper import Region
from coseg.head.prototypes import dot_products
from coseg.models.paper_network import PaperNetwork
from coseg.pointops import knn, to_tensor
from coseg.pointops.batched import Clouds
from coseg.sampling import uniform_sample
from coseg.scene import Scene
from coseg.support import Example, Shot

_POINTS_AT_ONCE = 20_000  # so that memory does not grow with the scene
_POINTS_ON_A_GPU = 200_000  # for the backbone, whose sampling keeps a GPU busy only with many blocks
_REGION_POINTS = 4000  # of one scene, as many as the largest block has at 1/4 resolution
_APART = 100.0  # block widths between scenes, so that prototypes' seeds spread over all of them
_AROUND = 0.5  # block widths from the paint, which makes about one support block of a dab
_UNLIKE = 0.6  # the share of what is unpainted there that is taken for background


@dataclass(frozen=True, eq=False)
class RegionShot(Shot):
    """For each class, the superpoints that are its foreground, and those that are its background."""

    foreground: list[np.ndarray]
    background: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Lesson:
    shots: Sequence[RegionShot]
    network: PaperNetwork

    @cached_property
    def prototypes(self) -> tuple[Tensor, Tensor]:
        """(C, P, D) for the classes, and as many for their backgrounds. All scenes make one shot."""
        classes = map(self._summarise, zip(*(shot.foreground for shot in self.shots), strict=True))
        backgrounds = map(self._summarise, zip(*(shot.background for shot in self.shots), strict=True))
        return torch.stack([*classes]), torch.stack([*backgrounds])

    def _summarise(self, chosen: Sequence[np.ndarray]) -> Tensor:
        graphs, head = [shot.example.encoded.superpoints for shot in self.shots], self.network.head
        parts = list(zip(graphs, chosen, strict=True))
        points = np.concatenate([graph.positions[rows] + _APART * i for i, (graph, rows) in enumerate(parts)])
        features = np.concatenate([graph.features[rows] for graph, rows in parts])
        # A dab is repeated: training has seen few regions so small that zeros had to fill them up.
        rows = np.resize(np.arange(len(points)), max(len(points), head.prototypes) if len(points) else 0)
        region = Region(*(to_tensor(x[rows], self.network.device) for x in (points, features)))
        return head.summarise([region])


class PaperModel:
    """A `Model`."""

    def __init__(self, network: PaperNetwork, device: torch.device) -> None:
        setting = network.setting
        digest = hashlib.sha256(
            repr([setting.backbone, setting.points, setting.voxel, network.block]).encode()
        )
        for tensor in (*network.backbone.state_dict().values(), *network.fuse.state_dict().values()):
            digest.update(tensor.numpy().tobytes())
        self.encoder = f"stratified-{scenes.VERSION}-{digest.hexdigest()[:16]}"
        self.network = network.to(device)

    def load(self) -> None:
        """The checkpoint has everything."""

    def encode(self, scene: Scene, progress: Progress, draft: Draft | None) -> EncodedScene:
        return scenes.encode(scene, self.network.block, partial(self._embed, progress), self.encoder)

    @torch.inference_mode()
    def _embed(
        self, progress: Progress, points: np.ndarray, colors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        network, setting, rng = self.network, self.network.setting, np.random.default_rng(0)
        blocks = [rows[thin(points[rows], setting.voxel, setting.points, rng)] for rows in cut(points)]

        def embed(batch: Sequence[np.ndarray]) -> tuple[int, np.ndarray, np.ndarray]:
            inputs = [to_inputs(points[rows], colors[rows]) for rows in batch]
            fused = network.embed(*to_batch(inputs, network.device)).fused
            return len(batch), np.concatenate(batch)[fused.rows.cpu().numpy()], fused.features.cpu().numpy()

        kept, features, done = [], [], 0
        budget = _POINTS_AT_ONCE if network.device.type == "cpu" else _POINTS_ON_A_GPU
        progress(0, f"0 of {len(blocks)} blocks")
        for count, rows, values in in_batches(blocks, embed, _batch_size(blocks, budget)):
            kept.append(rows)
            features.append(values)
            done += count
            progress(0.9 * done / len(blocks), f"{done} of {len(blocks)} blocks")
        return np.concatenate(kept), np.concatenate(features)

    def shot(self, example: Example, classes: tuple[int, ...]) -> RegionShot | None:
        paint, rng = Paint.from_rows(*example, classes), np.random.default_rng(0)
        if not paint.touched.any():
            return None
        foreground, background = list[np.ndarray](), list[np.ndarray]()
        for column in range(len(classes)):
            inside = paint.slots == column + 1
            outside = (~inside & (paint.negative[:, column] > 0)) | _unlike(paint, inside)
            for regions, rows in (
                (foreground, np.flatnonzero(inside)),
                (background, np.flatnonzero(outside)),
            ):
                regions.append(rows[uniform_sample(len(rows), _REGION_POINTS, rng)])
        return RegionShot(example, classes, foreground, background)

    def lesson(self, shots: Sequence[RegionShot]) -> Lesson:
        return Lesson(shots, self.network)

    def logits(self, encoded: EncodedScene, lesson: Lesson, own: RegionShot | None) -> Tensor:
        graph, rng = encoded.superpoints, np.random.default_rng(0)
        blocks = [rng.permutation(rows) for rows in cut(graph.positions)]
        batches = in_batches(
            blocks, partial(self._log_odds, graph, lesson), _batch_size(blocks, _POINTS_AT_ONCE)
        )
        # A superpoint on a border is in two blocks. The later one answers for it, on any device.
        places = np.empty(len(graph), np.int64)
        places[np.concatenate(blocks)] = np.arange(sum(map(len, blocks)))
        return functional.pad(torch.cat([*batches])[places], (1, 0))

    def _log_odds(self, graph: Superpoints, lesson: Lesson, blocks: Sequence[np.ndarray]) -> Tensor:
        """(n, C) of each class against its own background. The classes go through the head N at a time."""
        network, rows, ways = self.network, np.concatenate(blocks), self.network.setting.ways
        classes, backgrounds = lesson.prototypes
        held = graph.on(network.device)
        queries, features = (
            Clouds(held.positions[rows], [len(block) for block in blocks]),
            held.features[rows],
        )
        members = torch.eye(ways, device=network.device).repeat_interleave(classes.shape[1], dim=0)
        columns = []
        for first in range(0, len(classes), ways):
            group = np.arange(first, first + ways) % len(classes)  # a short last group starts over
            targets = network.base.resembling(classes[group].flatten(0, 1), members)
            guidance = network.guidance(features, targets)
            scores = network.head(classes[group], backgrounds[group], queries, features, guidance)
            for key in range(first, min(first + ways, len(classes))):
                columns.append(scores[:, 1 + np.flatnonzero(group == key)].logsumexp(dim=1) - scores[:, 0])
        return torch.stack(columns, dim=1)


def _batch_size(blocks: Sequence[np.ndarray], points: int) -> int:
    """How many of these blocks may go together, to make about so many points at most."""
    return points // max(map(len, blocks)) + 1


def _unlike(paint: Paint, inside: np.ndarray) -> np.ndarray:
    """(S,) bool: the unpainted superpoints nearby that are least like the class, in place of a full mask."""
    graph, unlike = paint.scene, np.zeros(len(inside), bool)
    if inside.any():
        near = knn(graph.positions[inside, :2], graph.positions[:, :2], 1)[0][:, 0] < _AROUND
        rows = np.flatnonzero(near & ~paint.touched & ~inside)
        examples = graph.features[inside]
        likeness = dot_products(graph.features[rows], examples[:: len(examples) // 100 + 1]).max(axis=1)
        unlike[rows[np.argsort(likeness)[: int(_UNLIKE * len(rows))]]] = True
    return unlike
