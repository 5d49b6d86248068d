"""Sentence embeddings of documents, from an ONNX model on the Hugging Face hub or in a folder.

Only `Embedder.fetch`, which training calls, uses the network. It needs the `embedding` extra.
"""

import hashlib
import importlib
import json
import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mailfilter.arrays import Floats
from mailfilter.errors import InputError
from mailfilter.mail.view import View

_TOKENIZER = "tokenizer.json"
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_MOST_CHARACTERS = 4000
_MOST_TOKENS = 256
# Addresses, rules and the headers of quoted mail would use up the tokens and say little.
_CLUTTER = re.compile(
    r"(?i)(?<!\S)[^\s@/]*[@/]\S*|[^\w\s]{2,}|\n[> \t]*(?:from|to|cc|sent|date):.*"
)


class Embedder(NamedTuple):
    """Which files a category model was trained with. It is stored with that model."""

    folder: str
    sha256: str  # of the network

    @classmethod
    def fetch(cls, source: str) -> "Embedder":
        """`source` is a folder, or a name on the hub, which is downloaded unless it is cached."""
        folder = Path(source) if Path(source).is_absolute() else _download(source)
        return cls(str(folder), _digest(_network_in(folder)))

    def embed(self, views: Sequence[View]) -> Floats:
        """A row of length 1 for each."""
        embed_text = _load(self)
        texts = (f"{view.subject}\n{view.text}"[:_MOST_CHARACTERS] for view in views)
        return np.array([embed_text(text) for text in texts], np.float32)


def _library(name: str) -> Any:
    # ONNX Runtime reports to its makers unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            "an embedding needs the `embedding` extra: in mailfilter's source folder,"
            ' run pip install ".[embedding]"'
        ) from None


def _download(name: str) -> Path:
    hub = _library("huggingface_hub")
    try:
        return Path(hub.snapshot_download(name, allow_patterns=[_TOKENIZER, _POOLING, *_NETWORKS]))
    except Exception as error:  # its HTTP client's errors have no common base
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} is no folder, and could not be downloaded: {cause}") from None


def _network_in(folder: Path) -> Path:
    found = [folder / name for name in _NETWORKS if os.access(folder / name, os.R_OK)]
    if not (found and os.access(folder / _TOKENIZER, os.R_OK)):
        raise InputError(f"{folder} has no readable {_TOKENIZER} with {' or '.join(_NETWORKS)}")
    return found[0]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(4)  # the models of all users share one copy
def _load(embedder: Embedder) -> Callable[[str], Floats]:
    runtime, tokenizers = _library("onnxruntime"), _library("tokenizers")
    folder = Path(embedder.folder)
    try:
        if _digest(network := _network_in(folder)) != embedder.sha256:
            raise InputError(f"{network} has changed since training")
    except InputError as error:
        raise InputError(f"{error}; run `mailfilter retrain` as the daemon's account") from None
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # the daemon has a worker for each core already
    try:
        session = runtime.InferenceSession(network, options, ["CPUExecutionProvider"])
        rules = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER))
        pooling = (
            json.loads((folder / _POOLING).read_text()) if (folder / _POOLING).exists() else {}
        )
    except Exception as error:  # neither library has a base class for its errors
        raise InputError(f"{folder} holds no usable embedding model: {error}") from None
    rules.padding, rules.truncation = None, tokenizers.Truncation(max_length=_MOST_TOKENS)
    tokenizer = rules.compile()
    wanted = {entry.name for entry in session.get_inputs()}
    pooled = slice(1 if pooling.get("pooling_mode_cls_token") else None)

    @lru_cache(1024)  # a correction reads its document three times
    def embed_text(text: str) -> Floats:
        plain = _CLUTTER.sub(" ", text).encode(errors="replace").decode()
        ids = np.array([tokenizer.encode(plain).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        if not wanted <= inputs.keys():
            raise InputError(f"{network} is no sentence embedding: it takes {sorted(wanted)}")
        output = session.run(None, {name: inputs[name] for name in wanted})[0][0]
        vector = np.atleast_2d(output)[pooled].mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector))

    return embed_text
