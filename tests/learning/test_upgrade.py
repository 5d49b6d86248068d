"""A database of format 1 is migrated whole, or not at all."""

import json
import lzma
import subprocess
import sys

import pytest

from tests.project.release_fixture import RELEASED, observed

KILLED_IN = """
import os, signal, sys
import mailfilter
from mailfilter.store import {module}
{module}.{method} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
mailfilter.open(sys.argv[1])
"""


@pytest.mark.parametrize(
    "place",
    ["decisions.Decisions.index_afresh", "weights.Weights._insert"],
    ids=["schema", "model"],
)
def test_a_migration_that_is_killed_is_done_again(tmp_path, place):
    db = tmp_path / "site.db"
    db.write_bytes(lzma.decompress((RELEASED / "format-1.db.xz").read_bytes()))
    module, _, method = place.partition(".")
    script = KILLED_IN.format(module=module, method=method)
    assert subprocess.run([sys.executable, "-c", script, db]).returncode == -9
    assert observed(db) == json.loads((RELEASED / "format-1.json").read_text())
