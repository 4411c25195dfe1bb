"""The journal of actions. The project's state is the sum of its entries, undo being one more."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec

import numpy as np

from fspcs_app.errors import Conflict, Refused
from fspcs_app.project.database import Database
from fspcs_app.project.marks import Marks, RowChange
from fspcs_app.project.records import (
    RECORD_KINDS,
    Action,
    Box,
    Editor,
    LabelClass,
    RecordChange,
    Review,
    Tally,
    box_key,
)
from fspcs_app.recent import Recent

Arguments = ParamSpec("Arguments")


class History:
    """Classes, reviews, boxes and marks as of `revision`. Memory changes only after the disk has."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._marks: Recent[int, Marks] = Recent(32)
        self._records: dict[str, dict[int, Any]] = {kind: {} for kind in RECORD_KINDS}
        self._records = self._records_after(self._record_changes("TRUE"))
        self._tallies = {
            scene: Tally.model_validate_json(tally)
            for scene, tally in database.read("SELECT scene, tally FROM tallies")
        }
        self.revision: int = database.read("SELECT IFNULL(MAX(revision), 0) FROM journal")[0][0]

    @property
    def classes(self) -> dict[int, LabelClass]:
        return dict(sorted(self._records["class"].items()))

    @property
    def tallies(self) -> Mapping[int, Tally]:
        return self._tallies

    def tally(self, scene: int) -> Tally:
        return self._tallies.get(scene) or Tally()

    def review(self, scene: int) -> Review:
        return self._records["review"].get(scene) or Review()

    def box(self, scene: int, object_id: int) -> Box | None:
        return self._records["box"].get(box_key(scene, object_id))

    def marks(self, scene: int) -> Marks:
        with self._database.lock:
            if marks := self._marks.get(scene):
                return marks
            [(count,)] = self._database.read("SELECT rows FROM scenes WHERE id = ?", scene)
            return self._marks.put(scene, Marks(count).after(self._row_changes("scene = ?", scene)))

    def used_class_ids(self) -> set[int]:
        """Ids that a class has ever had. None is given out twice, so undo can bring a class back."""
        found = self._database.read("SELECT DISTINCT key FROM record_changes WHERE kind = 'class'")
        return {key for (key,) in found}

    def set_record(self, kind: str, key: int, value: LabelClass | Review | Box | None) -> RecordChange:
        """The change that would give a record this value."""
        return RecordChange(kind, key, self._records[kind].get(key), value)

    def do(
        self,
        editor: Editor,
        plan: Callable[Concatenate["History", Arguments], Action],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Action:
        """Plan an action on the present state and make it durable. Returns what changed."""
        with self._database.lock:
            action = plan(self, *arguments, **options)
            action = replace(
                action,
                rows=[change for change in action.rows if len(change.rows)],
                records=[change for change in action.records if change.before != change.after],
            )
            if action.rows or action.records:
                self._check_seen(action, editor)
                self._commit(action, editor, "done")
            return action

    def undo(self, editor: Editor, scene: int | None) -> str:
        """Take back the author's last action on this scene or the whole project; say what it was."""
        return self._reverse(editor, scene, "undo")

    def redo(self, editor: Editor, scene: int | None) -> str:
        return self._reverse(editor, scene, "redo")

    def scopes(self, author: str, state: str) -> list[int | None]:
        """The scenes, and None for the whole project, where the author has done or undone actions."""
        query = "SELECT DISTINCT scene FROM actions WHERE author = ? AND state = ?"
        return [scene for (scene,) in self._database.read(query, author, state)]

    def others_since(self, editor: Editor, scene: int) -> list[str]:
        """Who has changed the scene's rows, from another tab, since this tab last looked."""
        found = self._database.read(
            "SELECT DISTINCT author FROM row_changes JOIN journal USING (revision) "
            "JOIN actions ON actions.id = action "
            "WHERE row_changes.scene = ? AND journal.revision > ? AND tab != ?",
            *(scene, editor.seen, editor.tab),
        )
        return [author for (author,) in found]

    def _reverse(self, editor: Editor, scene: int | None, verb: str) -> str:
        old_state, new_state = ("done", "undone") if verb == "undo" else ("undone", "done")
        refusal = Refused(f"Nothing to {verb} here.")
        with self._database.lock:
            for action_id, title, scope, revision in self._database.read(
                "SELECT id, title, scene, revision FROM actions WHERE author = ? AND state = ? "
                "AND (scene IS NULL OR scene = ?) ORDER BY revision DESC",
                *(editor.author, old_state, scene),
            ):
                made = self._row_changes("revision = ?", revision)
                rows = [change.reversed(self.marks(change.scene)) for change in made]
                records = [c.reversed() for c in self._record_changes("revision = ?", revision)]
                action = Action(title, scope, rows, records)
                self._check_seen(action, editor)
                try:
                    self._commit(action, editor, new_state, action_id)
                except Refused as error:
                    # A class that other scenes now use must not bar this scene's older strokes.
                    refusal = Refused(f"Cannot {verb} “{title}”. {error}")
                    if scope is None:
                        continue
                    break
                kept = sum(len(c.rows) for c in made) - sum(len(c.rows) for c in rows)
                return f"{title}, except {kept:,} points changed since" if kept else title
        raise refusal

    def _check_seen(self, action: Action, editor: Editor) -> None:
        """Refuse to overwrite what another tab wrote and this one has not shown yet."""
        unseen = "revision IN (SELECT revision FROM journal WHERE revision > ? AND tab != ?)"
        records = {(c.kind, c.key) for c in self._record_changes(unseen, editor.seen, editor.tab)}
        if any((change.kind, change.key) in records for change in action.records) or any(
            ours.scene == theirs.scene and np.isin(ours.rows, theirs.rows).any()
            for theirs in self._row_changes(unseen, editor.seen, editor.tab)
            for ours in action.rows
        ):
            raise Conflict(
                "Not applied: another tab or person has just changed the same thing. "
                "You now see their version; repeat your edit if you still want it."
            )

    def _check_whole(
        self, action: Action, classes: Mapping[int, LabelClass], tallies: Mapping[int, Tally]
    ) -> None:
        """The rules that hold after any action, however it was planned."""
        for record in action.records:
            if self._records[record.kind].get(record.key) != record.before:
                raise Refused("It has been changed since.")
        for class_id, known in self.classes.items():
            if known.locked and any(change.alters(class_id) for change in action.rows):
                raise Refused(f"The class “{known.name}” is locked. Unlock it first.")
        if any(tally.classes - set(classes) for tally in tallies.values()):
            raise Refused("That would leave labels without their class.")

    def _commit(self, action: Action, editor: Editor, state: str, action_id: int | None = None) -> None:
        revision = self.revision + 1
        marks = {change.scene: self.marks(change.scene).after([change]) for change in action.rows}
        tallies = {scene: Tally.of(new, revision) for scene, new in marks.items()}
        records = self._records_after(action.records)
        self._check_whole(action, records["class"], self._tallies | tallies)
        with self._database.write() as sql:
            if action_id is None:
                sql.execute(
                    "UPDATE actions SET state = 'dropped' WHERE author = ? AND state = 'undone' "
                    "AND (scene IS NULL OR scene = ?)",
                    (editor.author, action.scene),
                )
            action_id = sql.execute(
                "REPLACE INTO actions VALUES (?, ?, ?, ?, ?, ?)",
                (action_id, editor.author, action.scene, action.title, state, revision),
            ).lastrowid
            sql.execute(
                "INSERT INTO journal (revision, action, tab) VALUES (?, ?, ?)",
                (revision, action_id, editor.tab),
            )
            sql.executemany(
                "INSERT INTO row_changes VALUES (?, ?, ?, ?, ?, ?)",
                [(revision, *change.to_columns()) for change in action.rows],
            )
            sql.executemany(
                "INSERT INTO record_changes VALUES (?, ?, ?, ?, ?)",
                [(revision, *change.to_columns()) for change in action.records],
            )
            sql.executemany(
                "REPLACE INTO tallies VALUES (?, ?)",
                [(scene, tally.model_dump_json()) for scene, tally in tallies.items()],
            )
        for scene, new in marks.items():
            self._marks.put(scene, new)
        self._records, self._tallies, self.revision = records, self._tallies | tallies, revision

    def _records_after(self, changes: Sequence[RecordChange]) -> dict[str, dict[int, Any]]:
        records = {kind: dict(values) for kind, values in self._records.items()}
        for change in changes:
            if change.after is None:
                records[change.kind].pop(change.key, None)
            else:
                records[change.kind][change.key] = change.after
        return records

    def _row_changes(self, where: str, *values: object) -> list[RowChange]:
        query = f"SELECT scene, layers, rows, before, after FROM row_changes WHERE {where}"
        found = self._database.read(f"{query} ORDER BY revision", *values)
        return [RowChange.from_columns(*columns) for columns in found]

    def _record_changes(self, where: str, *values: object) -> list[RecordChange]:
        query = f"SELECT kind, key, before, after FROM record_changes WHERE {where}"
        found = self._database.read(f"{query} ORDER BY revision", *values)
        return [RecordChange.from_columns(*columns) for columns in found]
