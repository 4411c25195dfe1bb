"""The project folder: scenes, classes, labels and their history. It knows no model and no web."""

from pathlib import Path

from fspcs_app.project.catalog import Catalog
from fspcs_app.project.database import Database
from fspcs_app.project.history import History
from fspcs_app.project.proposals import ProposalStore


class Project:
    """An open project. One process at a time holds it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.database = Database(self.folder / "project.sqlite")
        self.history = History(self.database)
        self.catalog = Catalog(self.database, self.history, self.folder)
        self.proposals = ProposalStore(self.database)

    def status(self, scene: int) -> str:
        """One of new, proposed, in review and done. A class added later reopens a done scene."""
        done = self.history.review(scene).done
        if done is not None and set(self.history.classes) <= set(done):
            return "done"
        if done is not None or self.history.tally(scene).classes:
            return "in review"
        return "proposed" if scene in self.proposals.summaries else "new"

    def review_order(self) -> list[int]:
        """The scenes, those that most need a person first.

        That is the ones where the model is most in doubt, then those it has not seen, then the done.
        """

        def need(scene: int) -> float:
            summary = self.proposals.summaries.get(scene)
            return -2 if self.status(scene) == "done" else summary.doubt if summary else -1

        return sorted(self.catalog.entries, key=need, reverse=True)

    def close(self) -> None:
        self.database.close()
