"""Keep the embedding models that category models use in the database, each once.

The daemon cannot read the downloads of whoever trained, who is often root or on another host.
"""

from mailfilter.features.documents.embedding import Embedder
from mailfilter.store.store import Store


def stored(store: Store, sha256: str) -> Embedder:
    return Embedder(sha256, lambda: store.catalog.load("embedding", sha256)[1])


def keep_used(store: Store, wanted: Embedder | None = None) -> None:
    """Store `wanted`, and delete the others that no category model uses."""
    catalog = store.catalog
    with store.transaction():
        kept = {entry.name for entry in catalog.entries("embedding")}
        used = {entry.summary.get("embedding_sha256") for entry in catalog.entries("category")}
        if wanted:
            used.add(wanted.sha256)
            if wanted.sha256 not in kept:
                catalog.save("embedding", wanted.sha256, {}, wanted.packed())
        for unused in kept - used:
            catalog.delete("embedding", unused)
