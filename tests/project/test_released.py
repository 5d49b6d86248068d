import json
import lzma

import pytest

from tests.project.release_fixture import RELEASED, observed
from tests.support.command import run


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_released_database_opens_whole_and_can_be_rebuilt(name, tmp_path):
    db = tmp_path / "site.db"
    db.write_bytes(lzma.decompress((RELEASED / f"{name}.db.xz").read_bytes()))
    expected = json.loads((RELEASED / f"{name}.json").read_text())
    assert observed(db) == expected
    run("--db", db, "retrain")
    assert observed(db) == expected
