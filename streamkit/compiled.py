"""The one way in which functions are compiled."""

import contextlib
import functools
import hashlib
import inspect
import logging
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"contract", "reassoc", "nsz"}
_OPTIONS = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Explains the wait. Loading from the cache sends no event."""

    has_happened = False

    def on_start(self, compiling: Any) -> None:
        is_ours = compiling.data["dispatcher"].targetoptions.get("fastmath") == _FAST_MATH
        if is_ours and not self.has_happened:
            self.has_happened = True
            logging.getLogger("streamkit").info("Compiling for this machine; later runs skip this.")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())


@functools.cache
def _kernel_sources(folder: Path) -> str:
    """A digest of a folder's modules, whose kernels and constants a kernel may have built in."""
    files = [
        file for file in sorted(folder.glob("*.py")) if file.is_file() and os.access(file, os.R_OK)
    ]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:6]


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function of arrays and scalars at its first call, and cache it on disk.

    It may call kernels from its own folder and from `streamkit.blocks`. Division by zero gives
    infinity or NaN, as in NumPy.
    """
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)
    # numba watches only a kernel's own file, so an upgrade would leave it stale copies of those
    # that it calls. It files a kernel under its name, which therefore carries their digest.
    folders = Path(inspect.getfile(function)).parent, Path(__file__).with_name("blocks")
    function.__qualname__ += "_" + "".join(map(_kernel_sources, folders))
    dispatcher = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # It has no source file, or no folder can be written.
        dispatcher.enable_caching()
    dispatcher.compile = functools.partial(_compile, dispatcher, dispatcher.compile)
    return cast(Function, dispatcher)


def _compile(dispatcher: Any, compile: Callable[[Any], Any], arguments: Any) -> Any:
    # Left alone, numba compiles a kernel again for each constant that another passes to it.
    arguments = tuple(map(numba.types.unliteral, arguments))
    try:
        return compile(arguments)
    except EOFError, pickle.UnpicklingError:
        dispatcher.recompile()  # It drops the damaged cache.
        return compile(arguments)
    except OSError:
        if arguments not in dispatcher.signatures:
            raise
        return compile(arguments)  # Only storing it has failed, as on a full disk.


def inner_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """For a small function that kernels call in hot loops, and that creates no array.

    It counts no references, which would cost more than its work. Called from Python, it runs as
    Python.
    """
    return cast(Function, register_jitable(**_OPTIONS, forceinline=True, _nrt=False)(function))


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """For a function that one kernel calls in one place. It is compiled only as a part of that.

    Otherwise its code would be optimised once by itself, and again in each caller up the chain.
    """
    return cast(Function, numba.njit(**_OPTIONS, inline="always")(function))
