import os

import pytest
from hypothesis import settings

from tests.support.daemon import NO_DNS

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def away_from_real_settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / "empty.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("MAILFILTER_") and name != "MAILFILTER_CORPORA":
                patch.delenv(name)
        patch.setenv("MAILFILTER_CONFIG", str(folder / "empty.toml"))
        for name, value in NO_DNS.items():
            patch.setenv(name, value)
        patch.setenv("MAIL_CONFIG", str(folder))  # as if this machine's Postfix had no main.cf
        patch.setenv("XDG_DATA_HOME", str(folder))
        yield


def fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))
