"""The steps of the demo. Each runs `mailfilter` as a user would, and shows what came of it."""

import email
import json
import os
import re
import shlex
import shutil
import signal
import smtplib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import NamedTuple

import click

from mailfilter import sample
from mailfilter.cli.output import print_table
from mailfilter.errors import MailfilterError
from mailfilter.mail.inputs.sources import read_source

_RECIPIENT = "you@office.example"


class _Delivery(NamedTuple):
    label: str
    subject: str
    verdict: str
    score: float
    delivered: Path
    sent: bytes


def take_tour(report: Path | None) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that the daemon stops too
    with tempfile.TemporaryDirectory(prefix="mailfilter-demo-") as folder:
        tour = _Tour(Path(folder))
        tour.train()
        with tour.proxy() as port:
            deliveries = tour.send_unseen(port)
            tour.correct(port, deliveries)
        tour.evaluate(report or Path(tempfile.mkdtemp(prefix="mailfilter-")) / "report.html")
    _heading("Next, on your own mail")
    click.echo("  mailfilter evaluate online --mailbox ~/Maildir --report report.html")
    click.echo("  mailfilter train --mailbox ~/Maildir")


class _Tour:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._inputs = []
        for label, mbox in sample.TRAINING.items():
            shutil.copy(mbox, folder)
            self._inputs += [f"--{label}", mbox.name]
        (folder / "demo.toml").write_text('db = "demo.db"\nverify_senders = false\n')

    def train(self) -> None:
        _heading("1. Train on a small, model-written sample")
        click.echo(
            "The first run after installing also compiles the inner loops; give it a minute."
        )
        click.echo(self._run("train", *self._inputs), nl=False)

    @contextmanager
    def proxy(self) -> Iterator[int]:
        """Yields its port."""
        _heading("2. Start the SMTP proxy, delivering to a Maildir")
        with self._started(
            "serve", "--listen", "127.0.0.1:0", "--upstream", "maildir:inbox"
        ) as daemon:
            assert daemon.stderr
            log = ""
            while "ready with" not in log:
                if not (line := daemon.stderr.readline()):
                    raise MailfilterError(f"the proxy did not start: {_last_line(log)}")
                log += line
            port = int(re.findall(r"listening for smtp on \S+:(\d+)", log)[0])
            click.echo(f"Listening on 127.0.0.1:{port}.")
            yield port

    def send_unseen(self, port: int) -> list[_Delivery]:
        _heading("3. Send it mail that it has not seen, and read the headers of what arrives")
        deliveries = [
            self._send(port, label, bytes(item.raw))
            for label, mbox in sample.UNSEEN.items()
            for item in read_source(str(mbox))
        ]
        _show(deliveries)
        return deliveries

    def correct(self, port: int, deliveries: list[_Delivery]) -> None:
        _heading("4. Correct it on the spam that looked most innocent")
        worst = min((d for d in deliveries if d.label == "spam"), key=lambda d: d.score)
        click.echo(self._run("feedback", "spam", worst.delivered.relative_to(self._folder)))
        click.echo("The running proxy knows at once. Here comes a near-copy:")
        copy = worst.sent.replace(b"Message-ID: <", b"Message-ID: <copy.") + b"\nP.S. Any news?\n"
        _show([self._send(port, "spam", copy)])

    def evaluate(self, report: Path) -> None:
        _heading("5. Cross-validate on the sample")
        found = json.loads(self._run("evaluate", "cv", *self._inputs, "--report", report, "--json"))
        click.echo(
            f"AUC {found['auc']:.3f} on {found['messages']} messages. The sample is too small and"
            " too tidy for that to say anything about real mail."
        )
        click.echo(f"The report is kept: {report}")

    def _send(self, port: int, label: str, raw: bytes) -> _Delivery:
        inbox = self._folder / "inbox" / "new"
        before = set(inbox.glob("*"))
        with smtplib.SMTP("127.0.0.1", port, "demo.example", timeout=120) as client:
            client.sendmail("sender@demo.example", _RECIPIENT, raw.replace(b"\n", b"\r\n"))
        (file,) = set(inbox.glob("*")) - before
        headers = email.message_from_bytes(file.read_bytes())
        verdict, score = headers["X-Mailfilter-Verdict"], headers["X-Mailfilter-Score"]
        return _Delivery(label, headers["Subject"], verdict, float(score), file, raw)

    def _run(self, *arguments: str | Path) -> str:
        with self._started(*arguments) as process:
            output, errors = process.communicate()
        if process.returncode:
            raise MailfilterError(f"`mailfilter {arguments[0]}` failed: {_last_line(errors)}")
        return output

    @contextmanager
    def _started(self, *arguments: str | Path) -> Iterator[subprocess.Popen[str]]:
        click.secho(f"$ mailfilter {shlex.join(map(str, arguments))}", fg="cyan")
        with subprocess.Popen(
            [sys.executable, "-m", "mailfilter", "--config", "demo.toml", *arguments],
            cwd=self._folder,
            env={k: v for k, v in os.environ.items() if not k.startswith("MAILFILTER_")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.terminate()
                process.wait()


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _show(deliveries: list[_Delivery]) -> None:
    rows = [(shorten(d.subject, 48), d.label, d.verdict, f"{d.score:+.2f}") for d in deliveries]
    print_table(["Subject", "Really", "Verdict", "Score>"], rows)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].removeprefix("Error: ")
