"""Importing large libraries quickly, since that is most of the time from launch to picture."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a block that makes many objects which stay. Looking among them for garbage takes a third of it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def skip_gradio_stubs() -> None:
    """Call before Gradio is imported.

    Every import of Gradio parses its own components and writes type stubs beside them, which takes as
    long as all the rest. It has no switch for that.
    """
    sys.meta_path.insert(0, _WithoutStubs)


class _WithoutStubs(SourceFileLoader):
    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, _: object = None, /) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "gradio.component_meta" else None
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["create_or_modify_pyi"] = lambda *_, **__: None
