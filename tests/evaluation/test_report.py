"""The advice, the terminal's tables, the page and the plots."""

import pytest
from playwright.sync_api import sync_playwright

from mailfilter.evaluation.spam.run import Judged, Run
from mailfilter.evaluation.spam.thresholds import recommend
from tests.evaluation.mail import stream, write_index
from tests.support import needs
from tests.support.command import run, run_json
from tests.support.mails import message

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    mislabelled = message("spam", 999).replace(b"Subject: ", f"Subject: {MARKUP} ".encode())
    return write_index(tmp_path_factory.mktemp("mail"), [*stream(100), ("ham", mislabelled)])


def run_with(ham, spam):
    pairs = [("ham", p) for p in ham] + [("spam", p) for p in spam]
    return Run("", [Judged(i, label, p, "unsure", p) for i, (label, p) in enumerate(pairs)])


OVERLAPPING = run_with([0.001] * 97 + [0.605, 0.805, 0.955], [0.205] + [0.7] * 9 + [0.99] * 90)


@pytest.mark.parametrize(
    "goal, threshold, lost, missed",
    [
        ((None, 0.0), 0.96, 0, 10),
        ((None, 0.01), 0.81, 1, 10),
        ((None, 0.5), 0.5, 3, 1),
        ((1, None), 0.61, 2, 1),
        ((99, None), 0.99, 0, 10),
    ],
)
def test_thresholds_meet_the_budget_or_cost_least(goal, threshold, lost, missed):
    advice = recommend(OVERLAPPING, 0.7, *goal)
    assert advice.spam_threshold == threshold
    assert (advice.contingency.false_positives, advice.contingency.false_negatives) == (
        lost,
        missed,
    )
    assert advice.ham_threshold <= threshold


def test_too_few_ham_never_lower_the_threshold():
    advised = [recommend(run_with([0.1] * n, [0.99]), 0.7, None, 0.01) for n in (299, 300)]
    assert [advice.spam_threshold for advice in advised] == [0.7, 0.5]


def test_one_stray_spam_does_not_make_all_ham_unsure():
    ham = [0.105] * 100
    assert recommend(run_with(ham, [0.305, 0.99]), 0.7, None, None).ham_threshold == 0.3
    assert recommend(run_with(ham, [0.005, 0.99]), 0.7, None, None).ham_threshold == 0.11


def test_a_budget_that_cannot_be_met_or_confirmed_is_said_so():
    assert "No threshold meets" in recommend(run_with([0.1, 1.0], [1.0]), 0.7, None, 0.01).caution
    assert "too few" in recommend(OVERLAPPING, 0.7, None, 0.001).caution


def test_pasted_thresholds_give_the_errors_that_were_promised(tmp_path, index):
    asking = ["evaluate", "online", *index, "--cost-ratio", 3, "--features", "words"]
    printed = run(*asking).stdout
    (tmp_path / "pasted.toml").write_text(printed[printed.index("# For ") :])
    (after,) = run_json("--config", tmp_path / "pasted.toml", "evaluate", "online", *index)
    assert after["name"] == "mailfilter (hyperplane, words)"
    assert after["contingency"] == run_json(*asking)[0]["recommendation"]["contingency"]


def test_a_model_too_young_for_verdicts_recommends_nothing(tmp_path):
    printed = run("evaluate", "online", *write_index(tmp_path, stream(12))).stdout
    assert "too few labels" in printed
    assert "spam_threshold" not in printed


def test_the_report_stands_alone_and_keeps_mail_as_text(tmp_path, index):
    report, rival = tmp_path / "report.html", tmp_path / "$<b>rival$.tsv"
    run("evaluate", "online", *index, "--features", "words", "--scores", rival)
    run("evaluate", "online", *index, "--rival", rival, "--report", report, "--plots", tmp_path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=needs.program("chromium")).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(report.as_uri())
        assert requested == [report.as_uri()]
        assert page.locator("figure svg").count() == 5
        assert page.locator("img, script, b").count() == 0
        assert "$<b>rival$" in page.locator("figure svg").first.text_content()
        worst = page.locator(".mistakes tbody tr").first
        assert MARKUP in worst.inner_text()
        assert worst.locator(".clue.for").count() > 4
    assert [file.read_bytes()[1:4] for file in tmp_path.glob("*.png")] == [b"PNG"] * 5
    assert "Ham called spam" in (tmp_path / "roc.svg").read_text()
