"""Read settings from flags, then MAILFILTER_* variables, then one TOML file."""

import difflib
import hashlib
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from mailfilter.errors import SettingsError
from mailfilter.settings import Settings

_RUN_FOLDER = Path("/run/mailfilter")
SYSTEM_FILE = Path("/etc/mailfilter/mailfilter.toml")

_PREFIX = "MAILFILTER_"
_FIELDS = {field.name: field for field in fields(Settings)}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    tuple: "a list of strings",
}


def load_settings(config: str | os.PathLike[str] | None = None, **flags: Any) -> Settings:
    """The effective settings. A flag that is None or an empty tuple was not given."""
    values = _read_file(named_file(config))
    for name, field in _FIELDS.items():
        variable = _PREFIX + name.upper()
        if variable in os.environ:
            values[name] = _checked(field, os.environ[variable], variable, Path())
    for name, value in flags.items():
        if value is not None and value != ():
            values[name] = _checked(_field(name, "arguments"), value, name, Path())
    values["db"] = values.get("db") or str(_data_folder() / "mailfilter.db")
    settings = Settings(**values)
    if settings.ham_threshold > settings.spam_threshold:
        raise SettingsError("ham_threshold must not be above spam_threshold")
    return settings


def named_file(config: str | os.PathLike[str] | None) -> str | os.PathLike[str] | None:
    """The settings file that is to be read in place of SYSTEM_FILE, if any."""
    return config or os.environ.get("MAILFILTER_CONFIG")


def misspelt_variables() -> dict[str, str]:
    """Each with the one that it resembles. Others that start as ours do may be a script's own."""
    names = [name.upper() for name in (*_FIELDS, "config", "imap_password")]
    return {
        variable: _PREFIX + near
        for variable in os.environ
        if variable.upper().startswith(_PREFIX) and variable.removeprefix(_PREFIX) not in names
        for near in difflib.get_close_matches(variable.upper()[len(_PREFIX) :], names, 1, 0.8)
    }


def is_url(db: str) -> bool:
    return "://" in db


def beside_database(settings: Settings, suffix: str) -> Path:
    """The default place of a socket, spool or token, so that two sites never share one."""
    if not is_url(settings.db):
        return Path(settings.db + suffix)
    # Other accounts look for the socket too, and each has a data folder of its own.
    is_shared = suffix == ".sock" and settings.socket_group and _RUN_FOLDER.is_dir()
    folder = _RUN_FOLDER if is_shared else _data_folder()
    return folder / (hashlib.sha256(settings.db.encode()).hexdigest()[:12] + suffix)


def displayed(settings: Settings) -> dict[str, Any]:
    """Every setting by name, with secrets and the database's password masked."""
    values = {name: getattr(settings, name) for name in _FIELDS}
    hidden = {name for name, field in _FIELDS.items() if field.metadata["secret"] and values[name]}
    return values | dict.fromkeys(hidden, "***") | {"db": without_password(settings.db)}


def without_password(db: str) -> str:
    return re.sub(r"(://[^:/@]*:)[^/]*(?=@)|(password=)[^&]*", r"\1\2***", db)


def _data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "mailfilter"


def _read_file(named: str | os.PathLike[str] | None) -> dict[str, Any]:
    file = Path(named or SYSTEM_FILE)
    try:
        if not named and not file.exists():
            return {}
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{file}: not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{file}: not valid TOML: {error}") from None
    given = ((_field(key, str(file)), value) for key, value in table.items())
    return {
        field.name: _checked(field, value, f"{file}: {field.name}", file.parent)
        for field, value in given
    }


def _field(key: str, origin: str) -> Field[Any]:
    name = key.lower().replace("-", "_")
    if name in _FIELDS:
        return _FIELDS[name]
    hint = "".join(
        f"; did you mean {near}?" for near in difflib.get_close_matches(name, _FIELDS, 1)
    )
    raise SettingsError(f"{origin}: unknown setting {key!r}{hint}")


def _checked(field: Field[Any], given: Any, origin: str, folder: Path) -> Any:
    kind = type(field.default)
    try:
        value = _converted(kind, given)
    except (KeyError, TypeError, ValueError):
        raise SettingsError(f"{origin} must be {_KINDS[kind]}, not {given!r}") from None
    if problem := _outside_limits(field.metadata, value):
        raise SettingsError(f"{origin} must be {problem}, not {given!r}")
    if field.metadata["path"] and value and not is_url(value):
        return str((folder / Path(value).expanduser()).absolute())
    return value


def _converted(kind: type, given: Any) -> Any:
    if isinstance(given, os.PathLike):
        given = os.fspath(given)
    if isinstance(given, str):
        if kind is tuple:
            return tuple(given.replace(",", " ").split())
        return _TRUTH[given.lower()] if kind is bool else kind(given)
    if kind is tuple and isinstance(given, list | tuple):
        return tuple(str.strip(item) for item in given)
    if kind is float and type(given) is int:
        return float(given)
    if type(given) is kind:
        return given
    raise TypeError


def _outside_limits(limits: Mapping[str, Any], value: Any) -> str:
    if limits["choices"] and value not in limits["choices"]:
        return "one of " + ", ".join(limits["choices"])
    # Written with `not` so that NaN fails.
    if limits["minimum"] is not None and not value >= limits["minimum"]:
        return f"at least {limits['minimum']}"
    if limits["maximum"] is not None and not value <= limits["maximum"]:
        return f"at most {limits['maximum']}"
    return ""
