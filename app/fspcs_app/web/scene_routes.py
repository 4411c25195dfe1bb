"""Routes on one scene: its points, marks and proposals, and the edits to it."""

import math
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, TypeVar

import numpy as np
from fastapi import APIRouter, BackgroundTasks, Depends, Query, Response

import coseg
from fspcs_app.assist.assistant import Proposals, Untaught
from fspcs_app.assist.jobs import Priority
from fspcs_app.assist.previews import draw_previews
from fspcs_app.errors import NotSaved, Refused
from fspcs_app.outputs.export import Wanted, export_scene
from fspcs_app.outputs.thumbnail import thumbnail
from fspcs_app.project import classes, edits
from fspcs_app.project.facts import Facts
from fspcs_app.project.marks import LABEL, SOURCE, rejection
from fspcs_app.project.records import Action
from fspcs_app.project.widths import STEPS_PER_SPACING
from fspcs_app.web.wire import columns, download, packet
from fspcs_app.web.workspace import RawBody, Who, Work, Workspace

Rows = TypeVar("Rows", int, np.ndarray)


async def must_exist(work: Work, scene: int) -> None:
    work.project.catalog[scene]


router = APIRouter(prefix="/scenes/{scene}", dependencies=[Depends(must_exist)])


def outcome(action: Action) -> dict[str, object]:
    return {"title": action.title, "changed": sum(len(change.rows) for change in action.rows)}


def check_hash(work: Workspace, scene: int, hash: str) -> None:
    """`hash` is that of the scene on the screen."""
    if hash.partition(".")[0] != work.project.catalog[scene].hash:
        raise Refused("Not applied: the server now has another project. Reload the page.")


@router.get("/points")
def points(work: Work, scene: int) -> Response:
    loaded, facts = work.project.catalog.load(scene), work.project.catalog[scene].facts
    return _shape(loaded, facts, slice(None), work.project.catalog.widths(scene))


@router.post("/opened")
def opened(work: Work, scene: int, later: BackgroundTasks) -> None:
    """The page has the scene. Encoding any earlier would slow its transfer."""
    later.add_task(work.assistant.encodings.look_ahead, scene)


@router.get("/sketch")
def sketch(work: Work, scene: int, count: Annotated[int, Query(ge=1, le=10**6)]) -> Response:
    """About `count` of the points, to show while a large scene is on its way."""
    loaded, facts = work.project.catalog.load(scene), work.project.catalog[scene].facts
    rows = np.unique(np.random.default_rng(0).integers(len(loaded), size=count))
    coarser = facts.model_copy(update={"spacing": facts.spacing * math.sqrt(len(loaded) / len(rows))})
    return _shape(loaded, coarser, rows, np.full(len(rows), STEPS_PER_SPACING, np.uint8))


def _shape(scene: coseg.Scene, facts: Facts, rows: slice | np.ndarray, widths: np.ndarray) -> Response:
    return packet(
        facts.model_dump() | _file_frame(scene),
        points=scene.points[rows],
        widths=widths,
        colors=None if scene.colors is None else scene.colors[rows],
        intensity=None if scene.intensity is None else (255 * scene.intensity[rows]).astype(np.uint8),
    )


def _file_frame(scene: coseg.Scene) -> dict[str, object]:
    """The way back from `scene.points` to the file's coordinates."""
    axes, signs = np.array(coseg.UP_AXES[scene.frame.up]).T
    scales = scene.frame.scales(scene.origin)[axes] * signs
    return {"origin": scene.origin.tolist(), "axes": axes.tolist(), "scales": scales.tolist()}


@router.get("/marks")
def marks(work: Work, who: Who, scene: int, current: int = 0) -> Response:
    """`rejected` has the rejections of the `current` class, or for 0 the background."""
    history = work.project.history
    with work.project.database.lock:
        found, others = history.marks(scene), history.others_since(who, scene)
        facts = {"revision": history.revision, "others": others}
    rejected = found[rejection(current)] if current else found.background(history.classes)
    sources = found[SOURCE].astype(np.uint8)
    return packet(facts, labels=found[LABEL], sources=sources, rejected=rejected.view(np.uint8))


@router.get("/proposals")
def proposals(
    work: Work,
    scene: int,
    later: BackgroundTasks,
    trial: int | None = None,
    threshold: Annotated[float, Query(ge=0, le=1)] = 0.5,
) -> Response:
    """`trial` names a class whose threshold is being tried out."""
    facts = {"revision": work.project.history.revision}
    try:
        found = work.assistant.propose(scene, {trial: threshold} if trial else None, or_draft=True)
    except Untaught:
        work.project.proposals.forget(scene)
        work.assistant.encodings.of_scene(scene, Priority.NOW)  # Its progress or failure is news too.
        return packet(facts)
    if not (trial or found.draft):
        later.add_task(_remember, work, found)
    doubt = (255 * found.doubt).astype(np.uint8)
    return packet(facts | {"draft": found.draft}, proposals=found.labels, doubt=doubt)


def _remember(work: Workspace, found: Proposals) -> None:
    with suppress(NotSaved):  # They can be made again, and the next edit will report the disk.
        work.assistant.remember(found)


@router.post("/edits")
def edit(
    work: Work, who: Who, scene: int, hash: str, verb: edits.Verb, body: RawBody, finish: bool = False
) -> object:
    """The body is the rows, then each row's class."""
    check_hash(work, scene, hash)
    return outcome(work.project.history.do(who, edits.edit, scene, verb, *columns(body, 2), finish=finish))


@router.post("/done")
def done(work: Work, who: Who, scene: int, done: bool) -> object:
    return outcome(work.project.history.do(who, edits.set_done, scene, done))


@router.post("/import")
def import_labels(work: Work, who: Who, scene: int, unlabelled: int = -1, field: str | None = None) -> object:
    loaded = work.project.catalog.load(scene)
    found = coseg.read_labels(loaded, unlabelled, field=field)
    if found is None:
        raise Refused("This scene's file has no field of labels.")
    instances = coseg.read_instances(loaded, found.labels)
    return outcome(work.project.history.do(who, classes.import_labels, scene, found, instances))


@router.post("/remove")
def remove(work: Work, who: Who, scene: int) -> object:
    return outcome(work.project.history.do(who, edits.set_removed, scene, True))


@router.post("/afresh")
def start_afresh(work: Work, scene: int) -> object:
    return {"scene": work.project.catalog.start_afresh(scene).id}


@router.get("/superpoint")
def superpoint(work: Work, scene: int, row: int) -> Response:
    groups = work.assistant.encodings.of_scene(scene, Priority.NOW).superpoint_of_row
    return _rows(groups == groups[_checked(work, scene, row)])


@router.get("/piece")
def piece(work: Work, scene: int, row: int) -> Response:
    """The connected piece, labelled or proposed, of the class that shows at this row."""
    found, row = work.assistant.propose(scene, or_draft=True), _checked(work, scene, row)
    shown = found.shown
    if not shown[row]:
        raise Refused("Nothing is labelled or proposed there.")
    return _rows(found.prediction.encoded.connected(shown == shown[row], row))


@router.get("/unsure")
def unsure(work: Work, scene: int) -> object:
    return {"row": work.assistant.propose(scene, or_draft=True).prediction.most_uncertain_row()}


@router.post("/samples")
def samples(
    work: Work,
    scene: int,
    body: RawBody,
    seed: Annotated[int, Query(ge=0)] = 0,
    x: float | None = None,
    y: float = 0,
) -> Response:
    """The body is the rows of the class. `x` and `y` are the centre of a 1 m block."""
    loaded = work.project.catalog.load(scene)
    foreground = np.zeros(len(loaded), bool)
    foreground[_checked(work, scene, columns(body, 1)[0])] = True
    pool, previews = draw_previews(loaded, foreground, None if x is None else (x, y), seed)
    described = [
        {"sampler": preview.sampler, "size": preview.size}
        | {name: value if math.isfinite(value) else None for name, value in asdict(preview.leak).items()}
        for preview in previews
    ]
    facts = {"count": len(pool), "share": float(foreground[pool].mean()), "samples": described}
    return packet(facts, **{f"rows{i}": each.rows.astype(np.uint32) for i, each in enumerate(previews)})


@router.post("/samples/segment")
def segment_sample(work: Work, scene: int, body: RawBody) -> Response:
    """The model's label for each of the rows in the body, when it sees those rows alone."""
    rows, place = np.unique(_checked(work, scene, columns(body, 1)[0]), return_inverse=True)
    sample = work.project.catalog.load(scene).take(rows)
    labels = work.assistant.segment_points(sample, f"a sample of {len(place):,} points", scene)
    return packet({}, labels=labels[place].clip(0).astype(np.uint16))


@router.get("/thumbnail")
def picture(work: Work, scene: int) -> Response:
    # The page puts the scene's state in the address, so the browser may keep each picture.
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(thumbnail(work.project, scene), media_type="image/png", headers=headers)


@router.get("/download")
def download_scene(work: Work, scene: int, wanted: Annotated[Wanted, Query()]) -> Response:
    return download(lambda folder: export_scene(work.assistant, scene, folder, wanted))


@router.get("/lost-fields")
def lost_fields(work: Work, scene: int, to: str) -> object:
    return coseg.lost_fields(work.project.catalog.load(scene), to)


@router.post("/frame")
def set_frame(work: Work, scene: int, units: str | None = None, up: str | None = None) -> object:
    return {"frame": work.project.catalog.set_frame(scene, units or None, up or None).facts.frame}


def _rows(mask: np.ndarray) -> Response:
    return packet({}, rows=np.flatnonzero(mask).astype(np.uint32))


def _checked(work: Workspace, scene: int, rows: Rows) -> Rows:
    edits.check_rows(rows, work.project.catalog[scene].rows)
    return rows
