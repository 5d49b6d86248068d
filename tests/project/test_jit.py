import os
import subprocess
import sys
from pathlib import Path

import pytest

from mailfilter import jit

ROOT = Path(__file__).parents[2]
STEP = "from mailfilter.jit import jit\nfrom own.{0} import {0}\n@jit\ndef {1}():\n    return {2}\n"


def test_compiled_code_follows_a_change_to_what_it_imports(tmp_path):
    def result_with(value):
        (own / "inner.py").write_text(f"inner = {value}")
        script = "from own.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()

    (own := tmp_path / "own").mkdir()
    (own / "middle.py").write_text(STEP.format("inner", "middle", "inner"))
    (own / "outer.py").write_text(STEP.format("middle", "outer", "middle()"))
    assert result_with(1) == [b"1", b"0"]
    assert result_with(1) == [b"1", b"1"]
    assert result_with(22) == [b"22", b"0"]


def test_a_scan_leaves_scipys_linear_algebra_unloaded_but_within_reach():
    script = "import sys; from mailfilter.mail.reader import read; read(b'Subject: a')\n"
    script += "print('scipy.linalg' in sys.modules); import scipy.linalg.cython_blas"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False\n"


def test_a_read_only_install_keeps_its_code_in_a_private_temporary_folder(tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "inner.py").write_text("inner = 1")
    (own / "outer.py").write_text(STEP.format("inner", "outer", "inner"))
    # Files in the place of folders stop even root.
    for blocked in (own / "__pycache__", tmp_path / "home"):
        blocked.touch()
    env = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    script = "from own.outer import outer; outer(); print(len(outer.stats.cache_hits))"
    command = [sys.executable, "-c", script]
    hits = [subprocess.check_output(command, cwd=tmp_path, env=env) for _ in range(2)]
    assert hits == [b"0\n", b"1\n"]
    (spare,) = tmp_path.glob("mailfilter-code-*")
    assert spare.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("kind", ["open to all", "a link"])
def test_code_is_not_taken_from_a_folder_that_others_could_fill(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(jit, "_TEMPORARY", [tmp_path])
    spare = tmp_path / f"mailfilter-code-{os.geteuid()}"
    if kind == "a link":
        spare.symlink_to(tmp_path)
    else:
        spare.mkdir()
        spare.chmod(0o777)
    assert not jit._use_spare_folder.__wrapped__()
