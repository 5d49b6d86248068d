"""Check that Postfix calls us, and that Dovecot files spam and reports moves. Changes nothing."""

from collections.abc import Iterator
from pathlib import Path

from mailfilter.errors import SetupError
from mailfilter.service.checkup import Finding
from mailfilter.settings import Settings
from mailfilter.setup import files
from mailfilter.setup.dovecot import Dovecot
from mailfilter.setup.dovecot_recipe import outdated_files
from mailfilter.setup.machine import Machine
from mailfilter.setup.postfix import Postfix

_SETUP = "run mailfilter setup"


def check_wiring(machine: Machine, settings: Settings) -> Iterator[Finding]:
    try:
        postfix, dovecot = Postfix.find(machine), Dovecot.find(machine)
        if postfix and (settings.milter or settings.listen or settings.lmtp):
            yield _calls_us(postfix, settings)
        elif settings.milter:
            detail = "there is none on this machine, so we cannot tell who calls the milter"
            yield Finding("postfix", "warning", detail, "see that your mail server does")
        if dovecot and settings.feedback_spool:
            protocols = _delivery_protocols(postfix, settings) if postfix else {"lda", "lmtp"}
            yield _filing(dovecot, protocols, settings)
            yield _moves(dovecot, settings)
            yield _versions(machine, dovecot, settings)
        elif settings.feedback_spool:
            detail = "there is none on this machine, so we cannot tell whether spam is filed"
            yield Finding("dovecot", "warning", detail, "see docs/deployment.md")
    except (SetupError, PermissionError) as error:
        yield Finding("wiring", "warning", f"cannot be checked: {error}", "run doctor as root")


def _calls_us(postfix: Postfix, settings: Settings) -> Finding:
    if postfix.calls(settings, everywhere=True):
        return Finding("postfix", "ok", "it passes mail from outside through us")
    fix = _SETUP if settings.milter else "see docs/deployment.md"
    return Finding("postfix", "problem", "it accepts mail from outside without calling us", fix)


def _delivery_protocols(postfix: Postfix, settings: Settings) -> set[str]:
    ways = " ".join(postfix.transports())
    if "lmtp" in ways or settings.upstream.startswith("lmtp:"):
        return {"lmtp"}
    if "dovecot" in ways:
        return {"lda"}
    # A table may send each domain its own way.
    by_table = postfix.settings["transport_maps"] or postfix.settings["mailbox_transport_maps"]
    return {"lda", "lmtp"} if by_table else set()


def _filing(dovecot: Dovecot, protocols: set[str], settings: Settings) -> Finding:
    check = "filing"
    if not protocols:
        detail = (
            "Postfix does not deliver through Dovecot, so spam is tagged but stays in the inbox"
        )
        return Finding(
            check, "problem", detail, 'see "If spam stays in the inbox" in docs/install.md'
        )
    for protocol in sorted(protocols):
        if not dovecot.runs(protocol, "sieve", "junk.sieve"):
            detail = f"Dovecot's {protocol} does not run junk.sieve, so spam stays in the inbox"
            return Finding(check, "problem", detail, _SETUP)
        if not settings.lmtp and not (
            settings.sieve and dovecot.runs(protocol, "sieve", "verdict.sieve")
        ):
            detail = "mail to an alias, or to several users, does not get each user's own verdict"
            return Finding(check, "warning", detail, _SETUP)
    return Finding(check, "ok", "Dovecot files spam in Junk")


def _moves(dovecot: Dovecot, settings: Settings) -> Finding:
    check = "moves"
    hook = Path(dovecot.sieve_setting("sieve_pipe_bin_dir"), "mailfilter-feedback")
    if not dovecot.runs("imap", "imap_sieve", "feedback.sieve"):
        return Finding(check, "problem", "Dovecot does not report moves to us", _SETUP)
    if not (file := files.read(hook.resolve())) or not file.mode & 0o001:
        return Finding(check, "problem", f"Dovecot cannot run {hook}", _SETUP)
    if settings.feedback_spool not in file.text:
        return Finding(check, "problem", f"{hook} does not write to feedback_spool", _SETUP)
    return Finding(check, "ok", "Dovecot reports moves into and out of Junk")


def _versions(machine: Machine, dovecot: Dovecot, settings: Settings) -> Finding:
    if outdated := outdated_files(machine, dovecot, settings):
        detail = f"{outdated[0]} is missing, edited, or older than mailfilter or Dovecot's settings"
        return Finding("hooks", "warning", detail, _SETUP)
    return Finding("hooks", "ok", "Dovecot has this version's scripts")
