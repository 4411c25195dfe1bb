"""`fspcs segment` and `fspcs detect`. Their work is imported late, so that other commands start sooner."""

from fspcs_app.commands.settings import DetectSettings, Settings, from_options


@from_options
def segment(settings: Settings) -> None:
    """Find the painted classes in every scene, and write a labelled copy of each.

    Example: fspcs segment --support painted.ply --out labelled scans/
    """
    from fspcs_app.commands.batch import Batch
    from fspcs_app.commands.running import run_batch

    run_batch(Batch, settings)


@from_options
def detect(settings: DetectSettings) -> None:
    """Find each object of the painted classes, and write its box to <stem>.json for labelCloud.

    A detector given as --model needs no support.

    Example: fspcs detect --support painted.ply --out boxes scans/
    """
    from fspcs_app.commands.object_batch import batch_for
    from fspcs_app.commands.running import run_batch

    run_batch(batch_for(settings.model), settings)
