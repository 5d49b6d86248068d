"""The machine that is being set up: its paths, its programs, and the recipes fitted to it."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

from mailfilter.errors import SetupError
from mailfilter.settings.loading import SYSTEM_FILE

_Value = TypeVar("_Value")

_PACKAGE = Path(__file__).parents[1]
# The wheel carries a copy of the checkout's contrib/.
_RECIPES = _PACKAGE / "contrib" if (_PACKAGE / "contrib").is_dir() else _PACKAGE.parent / "contrib"
_SYSTEM_PATH = re.compile(r"(?<![\w/.-])/(?=(?:etc|run|var|usr/local)/)")
_SETTINGS_FILE = SYSTEM_FILE.relative_to("/")


class Machine:
    """`root` stands for `/`. Any other root holds private servers, for a trial or a test."""

    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root
        self.is_private = root != Path("/")
        self.settings_file = root / _SETTINGS_FILE

    @classmethod
    def around(cls, settings_file: str | os.PathLike[str]) -> Self | None:
        """The machine of which this is the `/etc/mailfilter/mailfilter.toml`, if there is one."""
        file = Path(settings_file).absolute()
        if not file.match(str(_SETTINGS_FILE)):
            return None
        return cls(file.parents[len(_SETTINGS_FILE.parts) - 1])

    def path(self, system_path: str) -> Path:
        return self.root / system_path.lstrip("/")

    def recipe(self, name: str) -> str:
        text = (_RECIPES / name).read_text(encoding="utf-8")
        return _SYSTEM_PATH.sub(lambda _: f"{self.root}/".replace("//", "/"), text)


def find_program(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")


def run(program: str, *arguments: object, **options: Any) -> str:
    """What the program prints. Raises SetupError if it is missing or fails."""
    if not (found := find_program(program)):
        raise SetupError(f"the program {program} is not installed")
    done = subprocess.run(
        [found, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        **options,
    )
    if done.returncode:
        complaint = " ".join((done.stderr or done.stdout).split()) or f"status {done.returncode}"
        raise SetupError(f"{program} failed: {complaint}")
    return str(done.stdout)


def succeeds(program: str, *arguments: object) -> bool:
    try:
        run(program, *arguments)
    except SetupError:
        return False
    return True


def wait_for(condition: Callable[[], _Value], seconds: float) -> _Value:
    """The condition's first true value, or its last."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value
