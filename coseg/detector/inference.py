"""A trained detector, and how it is run on a whole scene."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize, one_hot

from coseg.checkpoint import Checkpoint, open_checkpoint
from coseg.detector import rooms
from coseg.detector.config import NetworkConfig
from coseg.detector.network import Network
from coseg.detector.prototypes import Examples, class_tokens
from coseg.detector.selection import Candidates, select, suppress
from coseg.devices import choose_device, memory_advice
from coseg.pointops import first_members, voxelize
from coseg.scene import Scene

CONFIGURATION = "detector"
_VOXEL = 0.02  # metres, as in ScanNet's meshes
_FEWEST_POINTS = 100
_ONE_OBJECT_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Detection:
    name: str
    class_index: int  # into `Detector.names`
    score: float  # 0..1
    box: np.ndarray  # (7,) as in `coseg.objects`, in the frame of `Scene.points`


class Detector:
    """A network with the labelled `examples` that its method consults, and its classes' `names`."""

    def __init__(self, network: Network, names: tuple[str, ...], examples: Examples) -> None:
        self.network, self.config, self.names = network.eval(), network.config, names
        self.device = network.coder.templates.device
        self.examples = Examples(examples.features.to(self.device), examples.classes.to(self.device))
        members = self.examples.classes == torch.arange(len(names), device=self.device)[:, None]
        self._tokens = class_tokens(self.examples.features, members[None].float(), self.config.shots)

    @classmethod
    def load(cls, path: str | Path, device: str | torch.device | None = None) -> "Detector":
        """By default on CUDA, where there is one."""
        device = choose_device(device)
        with open_checkpoint(Path(path), CONFIGURATION) as checkpoint:
            names, tensors = tuple(checkpoint.settings["names"]), dict(checkpoint.tensors)
            examples = Examples(tensors.pop("examples.features"), tensors.pop("examples.classes"))
            config = NetworkConfig.model_validate(checkpoint.settings["network"])
            network = Network(config, len(names))
            network.load_state_dict(tensors)
        return cls(network.to(device), names, examples)

    def checkpoint(self) -> Checkpoint:
        examples = {f"examples.{name}": value for name, value in vars(self.examples).items()}
        settings = {"names": self.names, "network": self.config.model_dump()}
        return Checkpoint(CONFIGURATION, settings, self.network.state_dict() | examples)

    def detect(self, scene: Scene, *, min_score: float = 0.5) -> list[Detection]:
        """One box and one class for each object, surest first, in a scene of any size and heading."""
        found = []
        for piece in self.pieces(scene):
            candidates = self.candidates(piece.sampled(self.config.points, np.random.default_rng(0)))
            boxes = piece.restore(candidates.boxes)
            for box, scores in zip(boxes, candidates.scores, strict=True):
                if scores.max() >= min_score and piece.answers_for(box[:3]):
                    index = int(scores.argmax())
                    found.append(Detection(self.names[index], index, float(scores[index]), box))
        boxes = np.array([one.box for one in found]).reshape(-1, 7)
        scores, classes = np.array([one.score for one in found]), np.array([one.class_index for one in found])
        return [found[row] for row in suppress(boxes, scores, classes, across=_ONE_OBJECT_IOU)]

    def pieces(self, scene: Scene) -> Iterator[rooms.Piece]:
        """The scene as the network reads it."""
        points = scene.points[scene.valid]
        if scene.surface:
            points = np.concatenate([points, scene.surface.points])
        # A tripod scan is far denser near its stations than any training room.
        points = points[first_members(voxelize(points, _VOXEL))]
        for rows, bounds in rooms.cut(points, self.config.span):
            if len(rows) >= _FEWEST_POINTS:
                yield rooms.Piece.of(points[rows], bounds)

    @torch.no_grad()
    @memory_advice()
    def candidates(self, points: np.ndarray) -> Candidates:
        """The paper's detections among (`config.points`, 3) shuffled points, posed as in training."""
        proposals = self.network.propose(torch.tensor(points[None], device=self.device))
        verdicts = self.network.head(proposals.features, self._tokens)
        probabilities = verdicts.probabilities()
        if self.config.method == "knn" and len(self.examples.classes):
            nearest = (verdicts.features @ normalize(self.examples.features).T).argmax(dim=-1)
            probabilities = one_hot(self.examples.classes[nearest], len(self.names)).float()
        coder = self.network.coder
        boxes = coder.decode(coder.split(verdicts.box_as(probabilities.argmax(dim=-1))), proposals.centres)
        parts = boxes, verdicts.objectness.softmax(dim=-1)[..., 1], probabilities
        return select(Candidates(*(part[0].cpu().numpy() for part in parts)), points)
