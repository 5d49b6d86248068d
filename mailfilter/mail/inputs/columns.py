"""Choose the columns that hold the text, the title and the label, for both kinds of named model.

A column is taken because the user names it, or because it alone has a usual name. Anything else
raises InputError, with the columns that there are and the option that settles it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from mailfilter.errors import InputError
from mailfilter.mail.inputs.records import Record, field_name

TEXTS = ("text", "body", "content", "message", "description", "document")
TITLES = ("subject", "title")
SUMMARIES = ("summary", "short_description", "short description")  # titles, for want of another
IDS = (
    "id",
    *(
        thing + ending
        for thing in ("ticket", "case", "issue", "request", "incident")
        for ending in (
            " key",
            " id",
            "_id",
            "id",
            " number",
            "_number",
            "number",
            " no.",
            " #",
            "#",
        )
    ),
)

Part = Literal["text", "title", "label"]


@dataclass(frozen=True)
class Columns:
    """The columns that a user has named for each part. Several texts or titles are joined."""

    text: Sequence[str] = ()
    title: Sequence[str] = ()
    label: Sequence[str] = ()
    report: Callable[[str], None] = lambda _: None  # hears how a file was read
    option: str = "--{}-column"  # how the user names a part's column

    @property
    def names(self) -> list[str]:
        return [field_name(name) for name in (*self.text, *self.title, *self.label)]

    def choose(self, record: Record, part: Part, *usual: Sequence[str]) -> list[str]:
        """The named columns, or else the one with a usual name, or none.

        A later list of `usual` names counts only where the record has none of the earlier.
        """
        for name in (named := getattr(self, part)):
            if field_name(name) not in record.fields:
                cause = f"there is no column {name!r}"
                raise InputError(f"{record.path}: {cause}. {self._advice(record, part)}")
        if named:
            return list(dict.fromkeys(map(field_name, named)))
        for names in usual:
            if found := self.present(record, names):
                self.refuse_several(record, part, found)
                return found
        return []

    def present(self, record: Record, names: Sequence[str]) -> list[str]:
        """Those of these columns that the record has and the user has given no other use."""
        return [n for n in names if record.fields.get(n) is not None and n not in self.names]

    def refuse_several(self, record: Record, part: Part, found: Sequence[str]) -> None:
        if len(found) > 1:
            rivals = " and ".join(repr(record.spelled[name]) for name in found)
            cause = f"{rivals} could each be the {part}"
            raise InputError(f"{record.path}: {cause}. {self._advice(record, part)}")

    def missing(self, record: Record, part: Part) -> InputError:
        return record.error(f"no {part} was found. {self._advice(record, part)}")

    def announce(self, record: Record, **used: Sequence[str]) -> None:
        parts = (
            f"{part} from {', '.join(repr(record.spelled[name]) for name in names)}"
            for part, names in used.items()
            if names
        )
        self.report(f"{record.path}: {'; '.join(parts)}")

    def _advice(self, record: Record, part: Part) -> str:
        columns = ", ".join(name[:60] for name in record.spelled.values())
        return f"Name the {part} column with {self.option.format(part)}; the columns are: {columns}"


USUAL_COLUMNS = Columns()


def joined(record: Record, names: Sequence[str]) -> str:
    """The text of these columns."""
    for name in names:
        if isinstance(value := record.fields.get(name), tuple):
            raise record.error(f"two columns are named {name!r}")
        if not isinstance(value, str | None):
            raise record.error(f"{name} must be a string")
    return "\n\n".join(filter(None, map(record.fields.get, names)))
