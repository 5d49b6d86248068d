"""The Python API: a thin layer over the service that the commands and the daemon use."""

from mailfilter.api.categorizer import Categorizer
from mailfilter.api.extractor import Extractor, Field
from mailfilter.api.site import Classification, Mailfilter, Scan, open
from mailfilter.errors import MailfilterError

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
