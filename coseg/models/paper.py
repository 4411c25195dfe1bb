"""The paper's configuration on whole scenes, from sparse paint, for any number of classes and shots."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from coseg.encoders import EncodedScene
from coseg.encoders.stratified import scenes
from coseg.encoders.stratified.blocks import cut, thin, to_batch, to_inputs
from coseg.head.paint import Paint
from coseg.head.paper import Region
from coseg.head.prototypes import dot_products
from coseg.models.paper_network import PaperNetwork
from coseg.pointops import knn
from coseg.pointops.batched import Clouds
from coseg.sampling import uniform_sample
from coseg.scene import Scene
from coseg.support import Example, Shot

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
        region = Region(*(torch.from_numpy(x[rows]).to(self.network.device) for x in (points, features)))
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

    def encode(self, scene: Scene, progress: Callable[[float, str], None]) -> EncodedScene:
        return scenes.encode(scene, self.network.block, partial(self._embed, progress), self.encoder)

    @torch.inference_mode()
    def _embed(
        self, progress: Callable[[float, str], None], points: np.ndarray, colors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        setting, rng = self.network.setting, np.random.default_rng(0)
        blocks = [rows[thin(points[rows], setting.voxel, setting.points, rng)] for rows in cut(points)]
        kept, features, done = [], [], 0
        for batch in scenes.in_batches(blocks):
            progress(0.9 * done / len(blocks), f"Block {done + 1} of {len(blocks)}")
            inputs = [to_inputs(points[rows], colors[rows]) for rows in batch]
            fused = self.network.embed(*to_batch(inputs, self.network.device)).fused
            kept.append(np.concatenate(batch)[fused.rows.cpu().numpy()])
            features.append(fused.features.cpu().numpy())
            done += len(batch)
        progress(0.9, "Joining the blocks")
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
        """The classes go through the head N at a time, and meet as odds against their backgrounds."""
        network, graph, rng = self.network, encoded.superpoints, np.random.default_rng(0)
        (classes, backgrounds), ways = lesson.prototypes, network.setting.ways
        logits = torch.zeros(len(graph), 1 + len(classes), device=network.device)
        for batch in scenes.in_batches([rng.permutation(rows) for rows in cut(graph.positions)]):
            rows = np.concatenate(batch)
            points, features = (
                torch.from_numpy(x[rows]).to(network.device) for x in (graph.positions, graph.features)
            )
            queries = Clouds(points, [len(block) for block in batch])
            for first in range(0, len(classes), ways):
                group = np.arange(first, first + ways) % len(classes)  # a short last group starts over
                prototypes = classes[group].flatten(0, 1)
                members = torch.eye(ways, device=network.device).repeat_interleave(classes.shape[1], dim=0)
                guidance = network.guidance(features, network.base.resembling(prototypes, members))
                scores = network.head(classes[group], backgrounds[group], queries, features, guidance)
                for column in range(first, min(first + ways, len(classes))):
                    own_ways = 1 + np.flatnonzero(group == column)
                    logits[rows, 1 + column] = scores[:, own_ways].logsumexp(dim=1) - scores[:, 0]
        return logits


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
