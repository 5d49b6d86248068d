"""Fit the Dovecot recipe to a site, beside the Sieve scripts and settings that it has."""

import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from mailfilter.errors import SetupError
from mailfilter.servers.addresses import Address
from mailfilter.settings import Settings
from mailfilter.setup import files
from mailfilter.setup.dovecot import Dovecot
from mailfilter.setup.files import File, Files
from mailfilter.setup.machine import Machine, find_program

INCLUDE = "!include_try mailfilter/dovecot.conf\n"
_SCRIPTS = (
    "verdict.sieve",
    "junk.sieve",
    "feedback.sieve",
    # Idle until the optional recipe for categories names them.
    "categories/file-by-category.sieve",
    "categories/learn-category.sieve",
)
_OUR_SCRIPT = re.compile(r"/mailfilter/(verdict|junk|feedback)\.sieve$")
_SYSTEM_PYTHON = "/usr/bin/python3"


def dovecot_files(
    machine: Machine, dovecot: Dovecot, originals: Files, settings: Settings
) -> Files:
    """`originals` has dovecot.conf as it would be without us."""
    if dovecot.version not in ("2.3", "2.4"):
        raise SetupError(f"setup knows Dovecot 2.3 and 2.4, but this is {dovecot.version}")
    if not find_program("sievec"):
        raise SetupError("Dovecot has no Sieve: install dovecot-sieve, and run setup again")
    path = dovecot.file.resolve()
    original = originals[path] or File("")
    site = dovecot.with_main_file(original)
    # Last of all, since the merged values must override the site's own.
    text = original.text + "\n" * (not original.text.endswith("\n")) + INCLUDE
    return {**_own_files(machine, site, settings), path: original._replace(text=text)}


def outdated_files(machine: Machine, dovecot: Dovecot, settings: Settings) -> list[Path]:
    """Ours that differ from this version's, or no longer suit the site's own Sieve settings."""
    main = files.read(dovecot.file.resolve())
    if not main or INCLUDE not in main.text:  # installed by hand
        return list(files.changed(scripts_and_hooks(machine, dovecot, settings)))
    site = dovecot.with_main_file(File(main.text.replace(INCLUDE, "")))
    return list(files.changed(_own_files(machine, site, settings)))


def _own_files(machine: Machine, site: Dovecot, settings: Settings) -> Files:
    merged = {site.scripts / "dovecot.conf": File(_merged(machine, site))}
    return {**scripts_and_hooks(machine, site, settings), **merged}


def scripts_and_hooks(machine: Machine, site: Dovecot, settings: Settings) -> Files:
    feedback = machine.recipe("dovecot/mailfilter-feedback")
    feedback = _assigned(feedback, "spool", settings.feedback_spool, sign="=")
    verdict = machine.recipe("dovecot/mailfilter-verdict")
    if settings.sieve:
        verdict = _assigned(verdict, "SOCKET", f'"{Address.parse(settings.sieve).path}"')
    if not Path(_SYSTEM_PYTHON).exists():
        verdict = verdict.replace(_SYSTEM_PYTHON, str(Path(sys.executable).resolve()))
    pipes, programs = (_program_folder(machine, site, use) for use in ("pipe", "execute"))
    return {
        **{site.scripts / Path(s).name: File(machine.recipe(f"dovecot/{s}")) for s in _SCRIPTS},
        pipes / "mailfilter-feedback": File(feedback, 0o755),
        pipes / "mailfilter-category": File("mailfilter-feedback", is_link=True),
        programs / "mailfilter-verdict": File(verdict, 0o755),
    }


def _program_folder(machine: Machine, site: Dovecot, use: str) -> Path:
    """Sieve has one folder for each use, so ours join any programs that the site has."""
    return Path(
        site.sieve_setting(f"sieve_{use}_bin_dir") or machine.path("/usr/local/lib/mailfilter")
    )


def _merged(machine: Machine, site: Dovecot) -> str:
    text = _with_junk_folder(machine.recipe(f"dovecot/dovecot-{site.version}.conf"), site)
    for use in ("pipe", "execute"):
        text = _assigned(text, f"sieve_{use}_bin_dir", str(_program_folder(machine, site, use)))
    # To call an extension global would take it away from the users who have it.
    granted = site.sieve_setting("sieve_extensions").replace("+", "").split()
    granted += [
        key[1] for key, on in site.settings.items() if key[0] == "sieve_extensions" and on == "yes"
    ]
    for extension in granted:
        name = re.escape(extension)
        text = re.sub(rf"(?m) \+{name}(?= |$)|^  {name} = yes\n", "", text)
    return _with_numbers(_with_joined_lists(text, site), site) if site.version == "2.3" else text


def _with_junk_folder(text: str, site: Dovecot) -> str:
    inboxes = [key[0] for key, on in site.named("inbox", "namespace").items() if on == "yes"]
    text = text.replace(
        "namespace inbox {", f"{inboxes[0]} {{" if inboxes else "namespace inbox {\n  inbox = yes"
    )
    junk = [key[:2] for key, uses in site.named("special_use").items() if "\\junk" in uses.lower()]
    junk.sort(key=lambda box: site.settings.get((*box, "auto"), "no") == "no")
    return text.replace("mailbox Junk {", f"{junk[0][1]} {{") if junk else text


def _with_joined_lists(text: str, site: Dovecot) -> str:
    def joined(line: re.Match[str]) -> str:
        words = site.sieve_setting(line[1]).split() + line[2].split()
        return f"{line[1]} = {' '.join(dict.fromkeys(words))}"

    return re.sub(r"(sieve_plugins|sieve_global_extensions) = (.*)", joined, text)


def _with_numbers(text: str, site: Dovecot) -> str:
    """Dovecot 2.3 numbers its scripts and rules. What an earlier install left is replaced."""

    def theirs(kind: str) -> list[str]:
        scripts = itertools.takewhile(bool, map(site.sieve_setting, _numbered(kind)))
        return [script for script in scripts if not _OUR_SCRIPT.search(script)]

    def with_theirs(line: re.Match[str]) -> str:
        # Ours first: their rules must see the user's own verdict, not that for all recipients.
        scripts = zip(_numbered(line[1]), [line[2], *theirs(line[1])], strict=False)
        return "\n  ".join(f"{name} = {script}" for name, script in scripts)

    def is_free(name: str, script: str) -> bool:
        return not site.sieve_setting(name) or bool(_OUR_SCRIPT.search(site.sieve_setting(script)))

    text = re.sub(r"(sieve_before) = (.*)", with_theirs, text)
    after = next(name for name in _numbered("sieve_after") if is_free(name, name))
    rules = (f"imapsieve_mailbox{number}_" for number in itertools.count(1))
    rule = next(rule for rule in rules if is_free(f"{rule}name", f"{rule}before"))
    return text.replace("sieve_after =", f"{after} =").replace("imapsieve_mailbox1_", rule)


def _numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}{number}" for number in itertools.count(2)))


def _assigned(text: str, name: str, value: str, sign: str = " = ") -> str:
    return re.sub(rf"(?m)^( *{name}{sign}).*", lambda line: line[1] + value, text)
