"""The libraries that pyproject.toml asks for are those that the code uses."""

import importlib
import pkgutil
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import mailfilter
from tests.support.command import run

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def name_of(requirement):
    return re.sub("[._]", "-", re.match(r"[\w.-]+", requirement)[0].lower())


def test_every_module_imports():
    names = [module.name for module in pkgutil.walk_packages(mailfilter.__path__, "mailfilter.")]
    assert all(importlib.import_module(name) for name in names if not name.endswith("__main__"))


def test_every_dependency_is_imported_and_has_a_lower_bound():
    source = "".join(path.read_text() for path in (ROOT / "mailfilter").rglob("*.py"))
    providers = packages_distributions()
    imported = {
        name_of(distribution)
        for module in re.findall(r"(?m)^ *(?:from|import) (\w+)", source)
        for distribution in providers.get(module, ())
    }
    imported.add("compressed-rtf")  # tnefparse imports it, but does not ask for it
    assert set(map(name_of, PROJECT["dependencies"])) - imported == set()
    assert [line for line in PROJECT["dependencies"] if not re.search("[>=]=", line)] == []


def test_without_nltk_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nltk", None)
    rows = (f'{{"text": "unheard words {n}", "label": "{"ab"[n % 2]}"}}\n' for n in range(8))
    (data := tmp_path / "a.jsonl").write_text("".join(rows))
    train = ["--db", tmp_path / "db", "category", "train", "m", data, "--tagger", "nltk"]
    assert "[linguistics] extra" in run(*train, status=1).stderr
