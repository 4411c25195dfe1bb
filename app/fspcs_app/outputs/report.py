"""How well the model's proposals matched what people finally kept."""

from collections import Counter
from dataclasses import dataclass
from html import escape

import numpy as np

from coseg import Source
from coseg.io.table import spreadsheet
from fspcs_app.project import Project
from fspcs_app.project.marks import LABEL, SOURCE

_COUNTS = ("proposed", "kept", "matched", "painted", "accepted", "imported")
_COLUMNS = ("class", "scene", "iou", "precision", "recall", *_COUNTS)
_HEADINGS = ("Class", "Scene", "IoU", "Precision", "Recall", *map(str.capitalize, _COUNTS))

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Quality report: {project}</title>
<style>
:root {{ color-scheme: light dark; font: 14px/1.5 Inter, system-ui, sans-serif }}
body {{ max-width: 70rem; margin: 3rem auto; padding: 0 1.5rem }}
p {{ max-width: 46rem; opacity: .75 }}
table {{ width: 100%; margin-top: 2rem; border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .45rem .7rem; border-bottom: 1px solid #8884; text-align: right }}
:is(th, td):nth-child(-n+2) {{ text-align: left; overflow-wrap: anywhere }}
.total {{ font-weight: 600; background: #8882 }}
</style>
<h1>Quality report: {project}</h1>
<p>For each scene marked as done, the model's proposal for a class, as it stood before anyone marked that
class in that scene, is compared with the labels that were kept. Scenes where the class was first painted
had no proposal and are left out. Counts are points; the last three say where the kept labels came from.</p>
{body}
</html>
"""


@dataclass(frozen=True)
class Line:
    """One class in one scene, or in all of them where `scene` is None."""

    name: str
    scene: str | None
    counts: Counter[str]

    def cells(self, ratio_format: str, count_format: str) -> list[str]:
        proposed, kept, matched = (self.counts[key] for key in _COUNTS[:3])
        wholes = (proposed + kept - matched, proposed, kept)
        ratios = [format(matched / whole, ratio_format) if whole else "" for whole in wholes]
        counts = [format(self.counts[key], count_format) for key in _COUNTS]
        return [self.name, self.scene or "All scenes", *ratios, *counts]


def measure(project: Project) -> list[Line]:
    """For each class that can be judged, its total and then a line per scene."""
    classes = project.history.classes
    per_class: dict[int, list[Line]] = {key: [] for key in classes}
    for scene, entry in project.catalog.entries.items():
        done = classes.keys() & set(project.history.review(scene).done or ())
        first = project.proposals.first(scene) if done else {}
        for class_id in done & first.keys():
            marks, known = project.history.marks(scene), classes[class_id]
            proposed = np.any([first[key] for key in (class_id, *known.merged) if key in first], axis=0)
            kept = marks[LABEL] == class_id
            sources = (Source.PAINTED, Source.ACCEPTED, Source.IMPORTED)
            masks = (proposed, kept, proposed & kept, *(kept & (marks[SOURCE] == key) for key in sources))
            counts = Counter({key: int(mask.sum()) for key, mask in zip(_COUNTS, masks, strict=True)})
            per_class[class_id].append(Line(known.name, entry.name, counts))
    report = []
    for lines in filter(None, per_class.values()):
        report += [Line(lines[0].name, None, sum((line.counts for line in lines), Counter())), *lines]
    return report


def as_csv(lines: list[Line]) -> bytes:
    return spreadsheet([_COLUMNS, *(line.cells(".4f", "d") for line in lines)])


def as_html(lines: list[Line], project: str) -> str:
    rows = ["<tr>" + "".join(f"<th>{heading}</th>" for heading in _HEADINGS)]
    for line in lines:
        cells = "".join(f"<td>{escape(cell)}</td>" for cell in line.cells(".1%", ",d"))
        rows.append(("<tr>" if line.scene else '<tr class="total">') + cells)
    empty = "<p><b>Nothing to judge yet.</b> Review the proposals in a scene and mark it as done.</p>"
    return _PAGE.format(project=escape(project), body=f"<table>{''.join(rows)}</table>" if lines else empty)
