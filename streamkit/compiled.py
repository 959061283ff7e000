"""The one way in which functions are compiled."""

import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core import caching, event, types

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"contract", "reassoc", "nsz"}
# More copies of a loop's body would take a quarter longer to compile, and be no faster.
_FEWER_LOOP_COPIES = (
    "-unroll-runtime=false",
    "-unroll-allow-partial=false",
    "-force-vector-interleave=2",
)


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Explains the wait, and shortens it. Loading from the cache sends no event."""

    has_happened = False

    def on_start(self, compiling: Any) -> None:
        is_ours = compiling.data["dispatcher"].targetoptions.get("fastmath") == _FAST_MATH
        if is_ours and not self.has_happened:
            self.has_happened = True
            logging.getLogger("streamkit").info("Compiling for this machine; later runs skip this.")
            for option in _FEWER_LOOP_COPIES:
                llvm.set_option("", option)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())


@functools.cache
def _kernel_sources(folder: Path) -> str:
    """A digest of the files that hold kernels, in a package's own folder."""
    files = sorted(folder.glob("*.py")) if (folder / "__init__.py").exists() else []
    sources = [source for source in map(Path.read_bytes, files) if b"kernel" in source]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:10]


def _compiled(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(
        cache=True, error_model="numpy", fastmath=_FAST_MATH, no_cfunc_wrapper=True, **options
    )(function)
    # numba watches only a kernel's own file, and would keep stale copies of those that it calls.
    folders = Path(inspect.getfile(function)).parent, Path(__file__).with_name("blocks")
    cache, version = dispatcher._cache, "".join(map(_kernel_sources, folders))
    name, stamp = f"{cache._impl.filename_base}.{version}", cache._impl.locator.get_source_stamp()
    cache._cache_file = caching.IndexDataCacheFile(cache.cache_path, name, stamp)
    # Left alone, it also compiles a kernel again for each constant that another passes to it.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve([*map(types.unliteral, args)], kws)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function of arrays and scalars at its first call, and cache it on disk.

    It may call kernels from its own folder and from `streamkit.blocks`. Division by zero gives
    infinity or NaN, as in NumPy.
    """
    return _compiled(function)


def inner_kernel(function: Function) -> Function:
    """Like `kernel`, for a small function that hot loops call and that creates no array.

    It is inlined and counts no references, which would cost more than its work.
    """
    return _compiled(function, forceinline=True, _nrt=False)
