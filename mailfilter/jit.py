"""Compile a loop with Numba, keeping the machine code on disk between runs.

Compiled code holds a copy of the functions that it calls and of the constants that it reads, so
it is compiled again when any of our files that its module imports from has changed.
"""

import importlib
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

_TEMPORARY = (os.environ.get("TMPDIR") or "/tmp", "/var/tmp", "/dev/shm")
_PRIVATE = stat.S_IFDIR | 0o700


def jit(function: _Function) -> _Function:
    """Compile on first call. The compiled code releases the GIL and checks no bounds."""
    return _compile(function)


def jit_reordered(function: _Function) -> _Function:
    """As `jit`, but sums may be regrouped so that they run on vector registers."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def jit_lean(function: _Function) -> _Function:
    """As `jit`, for code that creates no array, and so can do without counting references.

    That counting takes half the time of a scanner that hands its arrays from call to call.
    """
    return _compile(function, _nrt=False)


def inlined(function: _Function) -> _Function:
    """A helper that is pasted into its compiled callers, sparing a call in a hot loop."""
    return _compile(function, inline="always")


def _compile(function: _Function, **options: Any) -> _Function:
    # Numba watches the function's own file only, but files its code under the qualified name.
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
    compiler = partial(numba.njit, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # Numba can write to none of its usual folders
        return cast(_Function, compiler(cache=True)(function))
    return cast(_Function, compiler(cache=_use_spare_folder())(function))


def keeps_code() -> bool:
    """Whether the next process will find what this one has compiled."""
    return not _use_spare_folder.cache_info().currsize or _use_spare_folder()


@cache
def _use_spare_folder() -> bool:
    """Among the temporary files. Numba runs what it finds there, so it must be ours alone."""
    for parent in _TEMPORARY:
        with suppress(OSError):
            folder = Path(parent, f"mailfilter-code-{os.geteuid()}")
            folder.mkdir(0o700, exist_ok=True)
            found = folder.lstat()
            is_private = (found.st_uid, found.st_mode & ~stat.S_ISGID) == (os.geteuid(), _PRIVATE)
            if is_private and os.access(folder, os.W_OK):
                numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(folder)
                return True
    return False


@cache
def _checksum(module: str) -> int:
    """Of a module's source, and so on for each module of its package that it imports from."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = re.findall(
        rb"\nfrom (%b\.[\w.]+) import" % module.partition(".")[0].encode(), source
    )
    return zlib.crc32(source + b"".join(b"%d" % _checksum(name.decode()) for name in imported))


def _spare_scipy() -> None:
    """Numba would load SciPy's linear algebra only to choose a convolution, which we never use.

    That would slow every start and fill every worker. Code that asks for it later still gets it.
    """
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = cast(Any, None)  # Python's way to say that an import must fail
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]


_spare_scipy()
