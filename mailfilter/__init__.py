"""A spam filter that learns as it goes. docs/api.md describes the names exported here."""

TYPE_CHECKING = False  # importing typing would slow the start of every command
if TYPE_CHECKING:
    from mailfilter.api import (
        Categorizer,
        Classification,
        Extractor,
        Field,
        Mailfilter,
        MailfilterError,
        Scan,
        open,
    )

__all__ = [
    "Categorizer",
    "Classification",
    "Extractor",
    "Field",
    "Mailfilter",
    "MailfilterError",
    "Scan",
    "open",
]


def __getattr__(name: str) -> object:
    """The API is imported at first use, since it brings NumPy and Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'mailfilter' has no attribute {name!r}")
    from mailfilter import api

    return getattr(api, name)
