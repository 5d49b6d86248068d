"""The manual says what the product does: its commands run, and nothing is left out of it."""

import csv
import gzip
import mailbox
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from mailfilter.cli.main import mailfilter
from mailfilter.mail.reader import read
from mailfilter.sample import TRAINING
from tests.project.settings_page import tables
from tests.support.command import run, run_process
from tests.support.mails import TOPICS, message
from tests.support.needs import corpus

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
EXAMPLE_ID = "3f9a1c0b7e52d4a86b01c9e7"
# These need a server or another host, or have a test of their own, so they are only parsed here.
NOT_RUN = re.compile(r" (serve|setup|doctor|demo)\b|://|marked\.csv|orders (new|corrections)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def command_lines(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if re.match(r"(\w+=\S+ )*mailfilter ", line)]


def commands(group=mailfilter, path="mailfilter"):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")


def parse(arguments):
    """As far as click goes before it would run the command."""
    command = mailfilter
    while isinstance(command, click.Group):
        name, *arguments = arguments
        command = command.get_command(None, name)
    command.make_context(name, arguments)


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """Every file that the examples name, with `/` and `~` both standing for this folder."""
    folder = tmp_path_factory.mktemp("examples")
    for name in ("archive", "corpus", "var/backups/mailfilter", "var/vmail/alice", "root/old"):
        (folder / name).mkdir(parents=True)
    box = mailbox.Maildir(folder / "Maildir")
    folders = {"ham": box, "spam": box.add_folder("Junk")}
    index, scores = "", ""
    for seed in range(25):
        for label in TOPICS:
            folders[label].add(message(label, seed))
            (folder / f"corpus/{label}{seed}").write_bytes(message(label, seed))
            index += f"{label} {label}{seed}\n"
            scores += f"{label}{seed}\t{label}\t{seed + 10 * (label == 'spam')}\n"
        for name in ("Orders", "Minutes"):
            box.add_folder(name).add(message("ham", seed, extra=name))
    (folder / "corpus/index").write_text(index)
    (folder / "bogofilter.tsv").write_text(scores)
    for name in ("var/vmail/example.org/ann/Maildir", "var/vmail/alice/Maildir"):
        shutil.copytree(folder / "Maildir", folder / name)
    for name in ("message.eml", "new.eml", "archive/one.eml"):
        (folder / name).write_bytes(message("ham", 99))
    for label, path in TRAINING.items():
        shutil.copy(path, folder)
        (folder / f"{label}.mbox.gz").write_bytes(gzip.compress(path.read_bytes()))
    rows = [(message(k, n).decode(), f"{k}/all") for n in range(25) for k in TOPICS]
    for name in ("tickets.csv", "later-tickets.csv"):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
    (folder / "news.jsonl").write_text(
        "".join(f'{{"text": "{" ".join(t.split()[16:])}", "labels": ["{k}"]}}\n' for t, k in rows)
    )
    db = ["--db", folder / "site.db"]
    run(*db, "train", "--index", folder / "corpus/index")
    run(*db, "feedback", "ham", folder / "message.eml")
    run(*db, "category", "train", "queues", folder / "tickets.csv")
    run(*db, "extract", "train", "orders", ROOT / "docs/orders/marked.csv")
    run(*db, "backup", folder / "root/old/mailfilter.db")
    return folder


@pytest.fixture
def folder(example_files, tmp_path, monkeypatch):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MAILFILTER_DB", str(tmp_path / "site.db"))
    return tmp_path


@pytest.mark.parametrize("page", [*filter(command_lines, PAGES)], ids=lambda page: page.name)
def test_the_documented_commands_run(page, folder):
    for line in command_lines(page):
        local = re.sub(r" ~?/", f" {folder}/", line)
        local = local.replace(EXAMPLE_ID, read(message("ham", 99)).id)
        words = shlex.split(local.partition(" < ")[0], comments=True)
        start = words.index("mailfilter")
        env, arguments = dict(word.split("=") for word in words[:start]), words[start + 1 :]
        if "bemore" in arguments:
            env["NLTK_DATA"] = str(corpus("wordnet"))
            run_process(*arguments, env=env)
        elif NOT_RUN.search(line):
            parse(arguments)
        else:
            if "copy" in arguments:  # the page has the old file moved away first
                Path(arguments[-1]).unlink(missing_ok=True)
            run(*arguments, env=env, stdin=message("ham"))


def test_the_python_example_runs(folder, capsys):
    for example in blocks(ROOT / "docs/api.md", "python"):
        exec(example, {})
    assert capsys.readouterr().out.startswith("ham -> spam\n{")


def test_every_command_is_documented():
    assert [path for path, _ in commands() if path.removeprefix("mailfilter ") not in MANUAL] == []


def test_the_settings_page_is_up_to_date():
    assert tables() in (ROOT / "docs/settings.md").read_text(), (
        "python -m benchmarks.publish settings"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("fee", "plain,feedback"), ("feedback fo", "plain,forget"), ("train --spam x", "file,x")],
)
def test_the_shell_completes_commands_choices_and_files(typed, offered):
    env = {"COMP_WORDS": f"mailfilter {typed}", "COMP_CWORD": str(len(typed.split()))}
    done = run_process(env=env | {"_MAILFILTER_COMPLETE": "bash_complete"})
    assert done.stdout.decode().split() == [offered]
