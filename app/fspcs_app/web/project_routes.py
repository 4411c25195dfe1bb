"""Routes on the whole project: its state, classes, history, batch runs, and files in and out."""

import os
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Request, Response, UploadFile
from fastapi.responses import HTMLResponse

import coseg
from coseg.io.export import OBJECT_EXPORTS
from fspcs_app.assist.jobs import patiently
from fspcs_app.errors import Refused
from fspcs_app.outputs import report
from fspcs_app.outputs.export import Wanted, export_classes, export_dataset
from fspcs_app.project import Project, classes, edits, uploads
from fspcs_app.project.records import Editor
from fspcs_app.web.scene_routes import outcome
from fspcs_app.web.wire import as_json, download
from fspcs_app.web.workspace import Who, Work

router = APIRouter()

# A page that outlives the server must not take the next one's versions for its own.
_LAUNCH = uuid.uuid4().hex[:8]

Text = Annotated[str, Body(embed=True)]


@router.get("/state")
def state(work: Work, request: Request, known: str = "") -> Response:
    """What is going on, and the project's overview unless the page has the version `known`."""
    project, job, run = work.project, work.assistant.jobs.running, work.batch.run
    with project.database.lock:
        version = (
            f"{_LAUNCH}.{project.history.revision}.{project.catalog.version}.{project.proposals.version}"
        )
        overview = None if version == known else _overview(project, request.state.user)
    return as_json(
        {
            "version": version,
            "project": overview,
            "job": job and {"title": job.title, "fraction": job.fraction},
            "batch": run and asdict(run),
            "firstScene": work.first,
            "unread": work.unread,
            "faults": work.faults,
            "demo": work.demo,
            "mayOpenPaths": work.may_open_paths,
            "suffixes": coseg.SUFFIXES,
            "exports": coseg.EXPORTS,
            "objectExports": OBJECT_EXPORTS,
            "units": list(coseg.UNITS),
            "upAxes": list(coseg.UP_AXES),
            "palette": classes.PALETTE,
            "user": request.state.user,
        }
    )


def _overview(project: Project, user: str) -> dict[str, object]:
    history, scenes = project.history, []
    need = {key: place for place, key in enumerate(project.review_order())}
    for key, entry in project.catalog.entries.items():
        tally, summary = history.tally(key), project.proposals.summaries.get(key)
        scenes.append(
            {
                "id": key,
                "name": entry.name,
                "hash": f"{entry.hash}.{entry.facts.working_hash}",
                "rows": entry.rows,
                "status": project.status(key),
                "problem": project.catalog.problems.get(key),
                "labelFields": entry.facts.label_fields,
                **entry.facts.model_dump(include={"frame", "remarks", "units", "up"}),
                "revision": tally.revision,
                "labelled": tally.labelled,
                "proposed": summary.proposed if summary else {},
                "doubt": summary.doubt if summary else None,
                "need": need[key],
            }
        )
    return {
        "name": project.folder.name,
        "revision": history.revision,
        "classes": [{"id": key} | known.model_dump() for key, known in history.classes.items()],
        "scenes": scenes,
        "undo": history.scopes(user, "done"),
        "redo": history.scopes(user, "undone"),
    }


@router.post("/history/{verb}")
def step(work: Work, who: Who, verb: Literal["undo", "redo"], scene: int | None = None) -> object:
    history = work.project.history
    return {"title": history.undo(who, scene) if verb == "undo" else history.redo(who, scene)}


@router.post("/classes")
def add_class(work: Work, who: Who, name: Text) -> object:
    return {"id": work.project.history.do(who, classes.add, name).records[0].key}


@router.post("/classes/{class_id}/settings")
def update_class(work: Work, who: Who, class_id: int, settings: classes.Settings) -> object:
    return outcome(work.project.history.do(who, classes.update, class_id, settings))


@router.post("/classes/{class_id}/merge")
def merge_class(work: Work, who: Who, class_id: int, into: int) -> object:
    return outcome(work.project.history.do(who, classes.merge, class_id, into))


@router.post("/classes/{class_id}/delete")
def delete_class(work: Work, who: Who, class_id: int) -> object:
    return outcome(work.project.history.do(who, classes.delete, class_id))


@router.get("/classes/download")
def download_classes(work: Work) -> Response:
    return download(lambda folder: export_classes(work.assistant, folder))


@router.post("/classes/upload")
def upload_classes(work: Work, who: Who, file: UploadFile) -> object:
    folder = work.project.folder / "classes"
    with uploads.kept(folder, (file.filename or "", file.file)) as path:
        name = path.relative_to(folder).as_posix()
        saved = patiently(lambda: work.assistant.encodings.saved_classes(name))
        work.project.history.do(who, classes.add_saved, name, saved.names, saved.colors)
    return {"names": list(saved.names.values())}


@router.post("/upload")
def upload_scene(work: Work, who: Who, file: list[UploadFile]) -> object:
    """The scene, then its side files."""
    files = [(each.filename or "", each.file) for each in file]
    with uploads.kept(work.project.folder / "uploads", *files) as path:
        return {"scenes": [_add(work.project, who, path)], "faults": []}


@router.post("/open")
def open_path(work: Work, who: Who, path: Text) -> object:
    if not work.may_open_paths:
        raise Refused("A shared server opens no paths. Upload the file.")
    scenes, faults = [], []
    for file in coseg.find_scenes([os.path.expanduser(path.strip())] if path.strip() else []):
        try:
            scenes.append(_add(work.project, who, file))
        except coseg.CosegError as error:
            faults.append(str(error))
    if not scenes:
        raise Refused(faults[0] if faults else f"{path}: holds no {', '.join(coseg.SUFFIXES)} file.")
    return as_json({"scenes": scenes, "faults": faults})


def _add(project: Project, who: Editor, path: Path) -> int:
    scene = project.catalog.add(path).id
    project.history.do(who, edits.set_removed, scene, False)
    return scene


@router.post("/batch/start")
def start_batch(work: Work) -> None:
    work.batch.start()


@router.post("/batch/cancel")
def cancel_batch(work: Work) -> None:
    work.batch.cancel()


@router.post("/retry")
def retry(work: Work) -> None:
    work.assistant.jobs.forget_failures()


@router.get("/download")
def download_dataset(work: Work, wanted: Annotated[Wanted, Query()]) -> Response:
    return download(lambda folder: export_dataset(work.assistant, folder, wanted))


@router.get("/report.html")
def report_page(work: Work) -> Response:
    return HTMLResponse(report.as_html(report.measure(work.project), work.project.folder.name))


@router.get("/report.csv")
def report_table(work: Work) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="quality.csv"'}
    return Response(report.as_csv(report.measure(work.project)), media_type="text/csv", headers=headers)
