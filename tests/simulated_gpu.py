"""A torch device that computes on the CPU but keeps a GPU's rules, so that device code runs everywhere.

Its tensors cannot be read as NumPy arrays or mixed with the CPU's, and its memory can run out. It says
nothing about speed, or about CUDA's own kernels.
"""

import math
from dataclasses import dataclass
from functools import cache, partial

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

aten = torch.ops.aten
NAME = "simulated"
_COPIES = (aten.copy_, aten._to_copy, aten.to)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


@dataclass
class Meter:
    """Bytes copied to the host since the last `start`, and the most that one new tensor may take."""

    downloaded: int = 0
    limit: float = math.inf


meter = Meter()


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        with torch.inference_mode(False):
            self = torch.Tensor._make_wrapper_subclass(
                cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=f"{NAME}:0"
            )
        self.held = held
        return self

    def __repr__(self):
        return f"Remote({self.held})"

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, *args, **kwargs or {})


def _run(operation, *args, **kwargs):
    kind, target = operation.overloadpacket, kwargs.get("device")
    # Inference mode hands over whole operations, such as `to` and `reshape`, which may or may not copy.
    if (parts := operation.decompose(*args, **kwargs)) is not NotImplemented:
        return parts
    given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    if kind in _INDEXING and isinstance(args[0], Remote):  # indices may come from the host
        given = [x for x in args[2:] if isinstance(x, torch.Tensor)]
    if kind not in _COPIES and any(not isinstance(x, Remote) and x.ndim for x in given):
        raise RuntimeError(f"{operation}: expected all tensors to be on the same device")

    on_host = kwargs | {"device": "cpu"} if target else kwargs
    held_args, held_kwargs = tree_map_only(Remote, lambda x: x.held, (args, on_host))
    with torch.inference_mode(False), torch.no_grad():
        result = operation(*held_args, **held_kwargs)
    if (target and target.type == "cpu") or (kind == aten.copy_ and not isinstance(args[0], Remote)):
        meter.downloaded += result.nbytes
        return result
    if any(isinstance(x, torch.Tensor) and x.nbytes > meter.limit for x in tree_leaves(result)):
        raise torch.OutOfMemoryError("the simulated device is out of memory")
    return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, Remote, result))


@cache
def _register():
    _setup_privateuseone_for_python_backend(NAME)
    anything, named = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    anything.fallback(_run, "PrivateUse1")
    # `torch.tensor` goes round the fallback and the subclass.
    named.impl("empty_strided", partial(_run, aten.empty_strided.default), "PrivateUse1")
    named.impl("_to_copy", partial(_run, aten._to_copy.default), "PrivateUse1")
    # These resize an empty tensor, which would leave the wrapper with the shape (0,).
    for overload in (
        aten.arange.default,
        aten.arange.start,
        aten.arange.start_step,
        aten.eye.default,
        aten.eye.m,
    ):
        named.impl(overload, partial(_run, overload), "PrivateUse1")
    getattr(torch, NAME).get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
    return anything, named


def start():
    """The device, with its meter reset."""
    _register()
    meter.__init__()
    return torch.device(NAME, 0)
