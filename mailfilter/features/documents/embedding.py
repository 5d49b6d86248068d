"""Sentence embeddings of documents, from an ONNX model on the Hugging Face hub or in a folder.

Only `Embedder.fetch`, which training calls, uses the network. It needs the `embedding` extra.
"""

import hashlib
import importlib
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

from mailfilter.arrays import Floats, pack, unpack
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


@dataclass(frozen=True)
class Embedder:
    sha256: str  # of the model's files
    packed: Callable[[], bytes] = field(compare=False)  # reads them, as `fetch` packed them

    @classmethod
    def fetch(cls, source: str) -> "Embedder":
        """`source` is a folder, or a name on the hub, which is downloaded unless it is cached."""
        _library("onnxruntime")  # before a download that would be of no use
        folder = Path(source) if Path(source).is_absolute() else _download(source)
        network = next(filter(Path.exists, (folder / name for name in _NETWORKS)), None)
        if not (network and (folder / _TOKENIZER).exists()):
            raise InputError(f"{source} has no {_TOKENIZER} with {' or '.join(_NETWORKS)}")
        paths = {"network": network, "tokenizer": folder / _TOKENIZER, "pooling": folder / _POOLING}
        files = {name: np.fromfile(path, np.uint8) for name, path in paths.items() if path.exists()}
        digest = hashlib.sha256()
        for content in files.values():
            digest.update(content.data)
        return cls(digest.hexdigest(), lambda: pack({}, files))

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


@lru_cache(4)  # the models of all users share one copy
def _load(embedder: Embedder) -> Callable[[str], Floats]:
    runtime, tokenizers = _library("onnxruntime"), _library("tokenizers")
    files = {name: content.tobytes() for name, content in unpack(embedder.packed())[1].items()}
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # the daemon has a worker for each core already
    try:
        with NamedTemporaryFile() as network:  # given bytes, a session would keep them too
            network.write(files.pop("network"))
            network.flush()
            session = runtime.InferenceSession(network.name, options, ["CPUExecutionProvider"])
        rules = tokenizers.Tokenizer.from_str(files["tokenizer"].decode())
        pooling = json.loads(files.get("pooling", "{}"))
    except Exception as error:  # neither library has a base class for its errors
        raise InputError(f"the embedding model cannot be used: {error}") from None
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
            raise InputError(f"the model is no sentence embedding: it takes {sorted(wanted)}")
        output = session.run(None, {name: inputs[name] for name in wanted})[0][0]
        vector = np.atleast_2d(output)[pooled].mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector))

    return embed_text
