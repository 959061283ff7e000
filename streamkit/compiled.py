"""The one way in which functions are compiled."""

import contextlib
import functools
import hashlib
import inspect
import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"contract", "reassoc", "nsz"}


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
    """A digest of the files that hold kernels, in a package's own folder."""
    files = sorted(folder.glob("*.py")) if (folder / "__init__.py").exists() else []
    sources = [source for source in map(Path.read_bytes, files) if b"kernel" in source]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:6]


def _compiled[Function: Callable[..., object]](function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)
    # numba watches only a kernel's own file, so an upgrade would leave it stale copies of those
    # that it calls. It files a kernel under its name, which therefore carries their digest.
    folders = Path(inspect.getfile(function)).parent, Path(__file__).with_name("blocks")
    function.__qualname__ += "_" + "".join(map(_kernel_sources, folders))
    options |= {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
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


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function of arrays and scalars at its first call, and cache it on disk.

    It may call kernels from its own folder and from `streamkit.blocks`. Division by zero gives
    infinity or NaN, as in NumPy.
    """
    return _compiled(function)


def inner_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Like `kernel`, for a small function that hot loops call and that creates no array.

    It is inlined and counts no references, which would cost more than its work.
    """
    return _compiled(function, forceinline=True, _nrt=False)
