import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent


def test_the_wheel_holds_every_file_and_gives_the_tour_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
        packed = set(archive.namelist())
    files = (path for path in (ROOT / "mailfilter").rglob("*") if path.is_file())
    assert {str(f.relative_to(ROOT)) for f in files if "__pycache__" not in f.parts} <= packed
    recipes = (path for path in (ROOT / "contrib").rglob("*") if path.is_file())
    assert {f"mailfilter/{path.relative_to(ROOT)}" for path in recipes} <= packed
    demo = subprocess.run(
        [sys.executable, "-m", "mailfilter", "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stderr
    assert list(tmp_path.glob("mailfilter/mail/parsing/__pycache__/*.nbi")), (
        "the wheel's code did not run"
    )


def test_help_loads_no_heavy_library():
    script = "import sys; from mailfilter.cli.main import mailfilter as m\n"
    script += "m(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "mailfilter.cli.train" in loaded
    assert not {"numpy", "numba", "rich", "sqlite3", "asyncio"} & set(loaded)


def test_no_pattern_has_a_possessive_group():
    """Python before 3.11.5, as in Debian 12, matches them wrongly; `(?>(?:...)*)` is the same."""
    sources = (ROOT / "mailfilter").rglob("*.py")
    assert [
        path.name for path in sources if re.search(r"\)([*+?]|\{+[\d,]+\}+)\+", path.read_text())
    ] == []


def test_commands_that_only_read_the_database_load_no_numerical_library():
    check = "import sys, mailfilter.store.store; print({'numba', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
