"""What the model proposed for each scene: the latest for overviews, the first for the report."""

from collections.abc import Collection

import numpy as np
from pydantic import BaseModel

from fspcs_app.project.database import Database, from_blob, to_blob


class Summary(BaseModel, frozen=True):
    basis: str
    """A digest of what the proposals were made from. A batch skips a scene that is up to date."""
    proposed: dict[int, int]
    doubt: float
    """The share of the scene's rows that are unlabelled and that the model is unsure of."""


class ProposalStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.summaries = {
            scene: Summary.model_validate_json(summary)
            for scene, summary in database.read("SELECT scene, summary FROM proposals")
        }
        self.version = 0

    def put(self, scene: int, summary: Summary, labels: np.ndarray, untouched: Collection[int]) -> None:
        """Keep proposals, (N,) class ids. `untouched` classes have no mark in the scene yet.

        Only for those is the proposal the model's own work, fit to be scored later.
        """
        if self.summaries.get(scene) == summary:
            return
        with self._database.write() as sql:
            sql.execute(
                "REPLACE INTO proposals VALUES (?, ?, ?)",
                (scene, summary.model_dump_json(), to_blob(labels, "<u2")),
            )
            sql.executemany(
                "REPLACE INTO first_proposals VALUES (?, ?, ?)",
                [(scene, key, to_blob(labels == key, bool)) for key in untouched],
            )
        self.summaries[scene] = summary
        self.version += 1

    def forget(self, scene: int) -> None:
        """Drop the latest proposals, once nothing that they were made from is left."""
        if scene in self.summaries:
            with self._database.write() as sql:
                sql.execute("DELETE FROM proposals WHERE scene = ?", (scene,))
            self.summaries.pop(scene, None)
            self.version += 1

    def latest(self, scene: int) -> np.ndarray | None:
        """(N,) uint16 class ids, 0 where nothing is proposed."""
        found = self._database.read("SELECT labels FROM proposals WHERE scene = ?", scene)
        return from_blob(found[0][0], "<u2") if found else None

    def first(self, scene: int) -> dict[int, np.ndarray]:
        """Per class, (N,) bool: the proposal as it stood before anyone marked that class here."""
        found = self._database.read("SELECT class, mask FROM first_proposals WHERE scene = ?", scene)
        return {key: from_blob(mask, bool) for key, mask in found}
