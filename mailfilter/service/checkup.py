"""Check a site's files and its model, and say how to mend what is wrong. Changes nothing."""

import shlex
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mailfilter.errors import MailfilterError
from mailfilter.service.feedback_spool import MODE, FeedbackSpool
from mailfilter.service.rules.review import Listed, list_rules
from mailfilter.service.scanning.policy import check_policy
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings
from mailfilter.settings.loading import is_url, without_password
from mailfilter.store.store import Store

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_STALE_FEEDBACK = 30 * _DAY
_STALE_TRAFFIC = _DAY
_STUCK_LESSON = 5 * _MINUTE
_MOST_RULES_NAMED = 20
_LOW_DISK_BYTES = 200 << 20


class Finding(NamedTuple):
    check: str
    # A problem loses, stops or exposes mail or lessons. A warning may be what the site intends.
    status: Literal["ok", "warning", "problem"]
    detail: str
    fix: str = ""


def check_site(settings: Settings) -> Iterator[Finding]:
    yield _policy(settings)
    try:
        yield from _database(settings)
    except PermissionError as error:
        detail = f"{error.filename}: {error.strerror}"
        yield Finding("database", "problem", detail, "run doctor as root or as the service")
    except MailfilterError as error:
        yield Finding("database", "problem", str(error), "see docs/database.md")
    try:
        yield from _spool(settings)
    except PermissionError as error:
        detail = f"{error.filename}: {error.strerror}"
        yield Finding("spool", "warning", detail, "run doctor as root or as the service")


def _policy(settings: Settings) -> Finding:
    try:
        check_policy(settings)
    except MailfilterError as error:
        return Finding("settings", "problem", str(error), "correct the settings file")
    if settings.shadow:
        detail = "shadow mode is on, so no message gets a verdict header"
        return Finding("settings", "warning", detail, "set shadow = false to start filtering")
    return Finding("settings", "ok", "they agree with one another")


def _database(settings: Settings) -> Iterator[Finding]:
    if not is_url(settings.db):
        file = Path(settings.db)
        if not file.exists():
            fix = "run mailfilter train, or name the right file with --db or in the settings"
            yield Finding("database", "problem", f"there is no {file}", fix)
            return
        yield _permissions(file)
        if (free := shutil.disk_usage(file).free) < _LOW_DISK_BYTES:
            detail = f"only {free >> 20} MiB are free for {file}"
            yield Finding("disk", "warning", detail, "make room, or lower decision_days")
    with Store(settings.db) as store:
        status = SpamFilter(store, settings).status()
        latest = store.decisions.search(limit=1)
        rules = list(list_rules(store, settings))
    yield Finding("database", "ok", f"{without_password(settings.db)} opens")
    yield _model(status)
    yield from _rules(rules)
    fix = "move a message to Junk; if that does not show here, look for `sieve` in Dovecot's log"
    yield _recency("feedback", "correction", status["last_correction_at"], _STALE_FEEDBACK, fix)
    if settings.decision_days:
        fix = "send a message from outside; if that does not show here, check the MTA's settings"
        yield _recency("traffic", "message", latest[0].at if latest else None, _STALE_TRAFFIC, fix)


def _permissions(database: Path) -> Finding:
    check, folder = "permissions", database.parent.stat()
    files = [f for end in ("", "-wal", "-shm") if (f := Path(f"{database}{end}")).exists()]
    if exposed := [file for file in files if file.stat().st_mode & 0o077]:
        detail = f"other accounts can open {exposed[0]}, which holds the text of mail"
        return Finding(check, "problem", detail, _command("chmod", "600", *exposed))
    # A folder of root's, such as /tmp, does not tell whose the service is.
    service = folder.st_uid or database.stat().st_uid
    if foreign := [file for file in files if file.stat().st_uid != service]:
        detail = f"{foreign[0]} does not belong to the service's account"
        return Finding(check, "problem", detail, _command("chown", service, *foreign))
    return Finding(check, "ok", "only the service can open the database")


def _model(status: dict[str, Any]) -> Finding:
    labels = "{spam} spam and {ham} ham labels".format_map(status["labels"])
    if status["mature"] and status["needs_retrain"]:
        detail = "the settings name another learner or other features than the model has"
        return Finding("model", "warning", detail, "run mailfilter retrain")
    if status["mature"]:
        return Finding("model", "ok", labels)
    fix = f"run mailfilter train --mailbox MAILDIR, or wait for {status['waiting_for']}"
    return Finding("model", "warning", f"with {labels}, every verdict is unsure", fix)


def _rules(rules: list[Listed]) -> Iterator[Finding]:
    idle = [rule for rule in rules if rule.obstacle]
    for rule in idle[:_MOST_RULES_NAMED]:
        yield Finding("rules", "warning", f"{rule} has no effect", rule.obstacle)
    if more := idle[_MOST_RULES_NAMED:]:
        yield Finding("rules", "warning", f"nor have {len(more)} more", "run mailfilter rules list")
    if rules and not idle:
        yield Finding("rules", "ok", "each can take effect")


def _recency(check: str, what: str, latest: float | None, stale: float, fix: str) -> Finding:
    detail = f"the last {what} came {_ago(latest)}" if latest else f"no {what} has come yet"
    if latest and time.time() - latest < stale:
        return Finding(check, "ok", detail)
    return Finding(check, "warning", detail, fix)


def _spool(settings: Settings) -> Iterator[Finding]:
    spool = FeedbackSpool(settings)
    if not spool.folder.is_dir():
        if settings.feedback_spool:
            detail = f"there is no {spool.folder}, so moves teach nothing"
            yield Finding("spool", "problem", detail, "start the daemon, which makes it")
        return
    waiting, aside = spool.pending(), spool.set_aside()
    faults = list(_spool_access(spool.folder, named=bool(settings.feedback_spool)))
    if waiting and time.time() - (oldest := _written(waiting[0])) > _STUCK_LESSON:
        detail = f"{len(waiting)} lessons wait, and the oldest came {_ago(oldest)}"
        faults.append(Finding("spool", "problem", detail, "start the daemon and read its log"))
    if aside:
        fix = "the daemon's log says why (often spool_accounts); a reload tries them again"
        faults.append(Finding("spool", "warning", f"{len(aside)} lessons were set aside", fix))
    yield from faults or [Finding("spool", "ok", f"{len(waiting)} lessons wait in {spool.folder}")]


def _spool_access(folder: Path, named: bool) -> Iterator[Finding]:
    mode = stat.S_IMODE(folder.stat().st_mode)
    if mode != MODE:
        detail = f"{folder} has mode {mode:o}: others should be able to write there but not read"
        yield Finding("spool", "problem", detail, _command("chmod", f"{MODE:o}", folder))
    # A site that has not named its spool has no hook that needs to reach it.
    for parent in folder.resolve().parents if named else ():
        if not parent.stat().st_mode & stat.S_IXOTH:
            detail = f"Dovecot's hook cannot pass through {parent}"
            yield Finding("spool", "warning", detail, "move feedback_spool to /var/spool")


def _written(path: Path) -> float:
    try:
        return path.lstat().st_mtime
    except FileNotFoundError:  # the daemon has just learned it
        return time.time()


def _ago(moment: float) -> str:
    seconds = max(time.time() - moment, 0)
    for unit, name in ((_DAY, "days"), (_HOUR, "hours"), (_MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"{seconds // unit:.0f} {name} ago"
    return "just now"


def _command(*words: object) -> str:
    return shlex.join(map(str, words))
