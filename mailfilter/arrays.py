"""Array types, and the one format in which arrays are stored. Nothing is pickled."""

import io
import json
import threading
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfilter.errors import StoreError

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Indices = NDArray[np.int32]

_FACTS = "facts.json"
# NumPy reads an array's header with `ast`, which in Python 3.11 fails in two threads at once.
_loading = threading.Lock()


def code_points(text: str) -> NDArray[np.uint32]:
    """Half a surrogate pair stays as it is."""
    return np.array([text]).view(np.uint32)[: len(text)]


def pack(facts: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
    """An .npz archive of the arrays, with JSON facts beside them."""
    members: dict[str, Any] = {_FACTS: np.frombuffer(json.dumps(facts).encode(), np.uint8)}
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **members, **arrays)
    return archive.getvalue()


def unpack(data: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    """Undo `pack`. Raises StoreError when a checksum fails."""
    try:
        with _loading, np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = dict(archive)
        return json.loads(arrays.pop(_FACTS).tobytes()), arrays
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise StoreError(f"a stored model is damaged ({error}); run `mailfilter retrain`") from None
