"""Change files in a way that can be shown beforehand and taken back later."""

import difflib
import json
import os
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Whatever bytes and line ends a file has, they must come back as they were.
_AS_IT_IS = "surrogateescape"


class File(NamedTuple):
    text: str  # of a link: its target
    mode: int = 0o644
    is_link: bool = False


Files = Mapping[Path, File | None]  # None: there is no such file
# Takes our part out of a text that others have edited since. It is given the original too.
Remover = Callable[[str, str], str]


def read(path: Path) -> File | None:
    if path.is_symlink():
        return File(str(path.readlink()), is_link=True)
    if not path.exists():
        return None
    return File(path.read_bytes().decode(errors=_AS_IT_IS), stat.S_IMODE(path.stat().st_mode))


def write(path: Path, file: File | None) -> None:
    """In one step, so that a server never reads half a file. The owner stays."""
    if file is None:
        path.unlink(missing_ok=True)
        return
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / "draft"
        if file.is_link:
            draft.symlink_to(file.text)
        else:
            draft.write_bytes(file.text.encode(errors=_AS_IT_IS))
            with suppress(FileNotFoundError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            draft.chmod(file.mode)
        draft.replace(path)


def changed(wanted: Files) -> Files:
    return {path: file for path, file in wanted.items() if read(path) != file}


def described(changes: Files) -> Iterator[str]:
    """Lines for the administrator. Of new files, only settings are worth reading."""
    for path, new in changes.items():
        old = read(path)
        yield f"{'Remove' if not new else 'Change' if old else 'Create'} {path}"
        if new and path.suffix in (".cf", ".conf", ".toml"):
            lines = difflib.ndiff(old.text.splitlines() if old else [], new.text.splitlines())
            edits = (line for line in lines if line[0] in "+-")
            yield from (f"    {line}" for line in edits if line[2:].strip()[:1] not in ("", "#"))


class UndoRecord:
    """Each file as it was before `setup` and as `setup` left it, and the folders that it made."""

    def __init__(self, path: Path, removers: Mapping[Path, Remover]) -> None:
        self.path = path
        self._removers = removers
        stored = json.loads(path.read_text()) if path.exists() else {"files": {}, "folders": []}
        self._folders: list[str] = stored["folders"]
        self._files: dict[str, list[File | None]] = {
            name: [file and File(*file) for file in pair] for name, pair in stored["files"].items()
        }

    def without_us(self, path: Path) -> File | None:
        """The file as it would be without `setup`. In one with a remover, later edits stay."""
        now = read(path)
        before, after = self._files.get(str(path), (now, now))
        if now == after or path not in self._removers:
            return before
        original = before.text if before else ""
        return now and now._replace(text=self._removers[path](now.text, original))

    def originals(self) -> Files:
        return {path: self.without_us(path) for path in map(Path, self._files)}

    def apply(self, changes: Files) -> None:
        for path in (self.path, *changes):
            self.make_folder(path.parent)
        for path, file in changes.items():
            self._files[str(path)] = [self.without_us(path), file]
            self._save()  # first, so that a crash leaves nothing that `--undo` does not know of
            write(path, file)

    def make_folder(self, folder: Path) -> None:
        for missing in [step for step in (*reversed(folder.parents), folder) if not step.exists()]:
            missing.mkdir()
            missing.chmod(0o755)  # whatever root's umask is
            self._folders.append(str(missing))

    def discard(self) -> None:
        """Delete the record, and those of its folders that are empty."""
        self.path.unlink(missing_ok=True)
        for folder in reversed(self._folders):
            with suppress(OSError):
                Path(folder).rmdir()

    def _save(self) -> None:
        record = json.dumps({"files": self._files, "folders": self._folders})
        write(self.path, File(record, 0o600))  # the originals may hold passwords
