"""Settings of extraction models in the daemon."""

from dataclasses import dataclass

from mailfilter.settings.field import setting


@dataclass(frozen=True, kw_only=True)
class ExtractionSettings:
    """Extraction"""

    extraction_models: tuple[str, ...] = setting(
        (),
        "Models that read non-spam mail: `NAME`, or `NAME=MODEL:LABEL` for the mail that a"
        " category model gives that label",
    )
    extraction_confidence: float = setting(
        0.5, "The confidence below which a field's value is left out", minimum=0, maximum=1
    )
    extraction_header: bool = setting(False, "Add the fields as an `X-Mailfilter-Fields` header")
    # With the header's name it must fit SMTP's line of 998 bytes.
    extraction_header_length: int = setting(
        900, "The most characters in that header's value", minimum=100, maximum=970
    )
