import csv
import io

import pytest

from mailfilter.service import categories
from tests.category import tickets
from tests.category.tickets import PARKING, TOPICS, mail, records, text, write_jsonl
from tests.support.command import run, run_json

MIXED = [("billing",), ("travel",), ("billing", "travel"), ("it/network",), ()]


def labels_of(source, *options, name="desk"):
    return [row["labels"] for row in run_json("category", "predict", name, source, *options)]


@pytest.fixture
def parking(tmp_path):
    (tmp_path / "parking.eml").write_bytes(mail(PARKING))
    return tmp_path / "parking.eml"


def test_predictions_keep_the_order_and_ids_of_records_without_answers(desk, tmp_path):
    rows = [{"id": 7, "text": text("travel", seed=99)}, {"id": "b", "text": "toner jam"}]
    found = run_json("category", "predict", "desk", write_jsonl(tmp_path / "new.jsonl", rows))
    assert [(row["id"], row["labels"]) for row in found] == [
        (7, ["travel"]),
        ("b", ["it/printers"]),
    ]
    assert all(0.5 < row["confidences"][0] <= 1 for row in found)


def test_a_single_label_model_names_one_category_even_for_an_empty_text(desk, tmp_path):
    (row,) = run_json(
        "category", "predict", "desk", write_jsonl(tmp_path / "e.jsonl", [{"text": ""}])
    )
    assert len(row["labels"]) == 1
    assert row["confidences"][0] < 0.5


def test_mail_is_predicted_by_path_and_from_standard_input(desk, tmp_path):
    (tmp_path / "a.eml").write_bytes(raw := mail(text("billing", seed=50)))
    assert run_json("category", "predict", "desk", tmp_path / "a.eml")[0]["id"] == str(
        tmp_path / "a.eml"
    )
    assert run_json("category", "predict", "desk", "-", stdin=raw)[0]["labels"] == ["billing"]


def test_piped_records_are_refused_rather_than_read_as_one_text(desk):
    done = run("category", "predict", "desk", "-", stdin=desk.read_bytes(), status=1)
    assert "must be in a plain file" in done.stderr


def test_data_with_several_labels_gives_a_model_that_names_several_or_none(db, tmp_path):
    run("category", "train", "desk", write_jsonl(tmp_path / "a.jsonl", records(30, 0, MIXED)))
    found = labels_of(write_jsonl(tmp_path / "b.jsonl", records(1, 100, MIXED)))
    assert [tuple(sorted(labels)) for labels in found] == MIXED


@pytest.mark.parametrize(
    "options", [[], ["--kernel", "rbf", "--budget", "20"], ["--learner", "taxonomy"]]
)
def test_feedback_adds_a_category_at_once_and_it_survives_retraining(
    desk, parking, tmp_path, options
):
    run("category", "train", "desk", desk, *options)
    (change,) = run_json("category", "feedback", "desk", "Parking", parking)
    assert change["before"]["labels"] != change["after"]["labels"] == ["Parking"]
    (tmp_path / "copy.eml").write_bytes(mail(PARKING + " again, please help", seed=1))
    others = write_jsonl(tmp_path / "others.jsonl", records(1, 100))
    for rebuild in (["category", "list"], ["retrain"], ["category", "train", "desk", desk]):
        run(*rebuild)
        assert labels_of(tmp_path / "copy.eml") == [["Parking"]]
        assert labels_of(others) == [[topic] for topic in TOPICS]


def test_the_last_correction_wins_and_is_stored_once(desk, parking):
    for label in ("billing", "TRAVEL", "travel"):
        run("category", "feedback", "desk", label, parking)
    run("retrain")
    assert labels_of(parking) == [["travel"]]
    (summary,) = run_json("category", "list")
    assert summary["corrections"] == 1
    assert summary["categories"] == dict.fromkeys(TOPICS, 15) | {"travel": 16}


def test_past_the_limit_the_oldest_correction_makes_room(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(categories, "MOST_CORRECTIONS", 2)
    for label in ("keys", "lunch", "desks"):
        run("category", "feedback", "desk", label, "-", stdin=mail(f"About {label}\n{label}"))
    run("retrain")
    (summary,) = run_json("category", "list")
    assert (summary["examples"], summary["corrections"]) == (60, 2)
    assert summary["categories"].keys() - TOPICS.keys() == {"lunch", "desks"}


def test_a_correction_to_a_multi_label_model_lists_all_the_labels(db, tmp_path, parking):
    run("category", "train", "desk", write_jsonl(tmp_path / "a.jsonl", records(15, 0, MIXED)))
    run("category", "feedback", "desk", "billing, cars", parking)
    assert sorted(labels_of(parking)[0]) == ["billing", "cars"]


@pytest.mark.parametrize("label_sets", [None, MIXED])
def test_a_table_of_predictions_can_be_corrected_and_fed_back(db, tmp_path, parking, label_sets):
    run("category", "train", "desk", write_jsonl(tmp_path / "a.jsonl", records(15, 0, label_sets)))
    formula = {"id": "=1+1", "subject": "=cmd()", "text": '+ lunch, "soup"\nand toner'}
    new = write_jsonl(tmp_path / "new.jsonl", [*records(1, 100, label_sets), formula])
    before = labels_of(new)
    printed = run("category", "predict", "desk", new, parking, "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [rows[-2][cell][:2] for cell in formula] == ["'=", "'=", "'+"]
    rows[-2]["label"], rows[-1]["label"] = "(none)", "Parking"
    with (table := tmp_path / "corrected.csv").open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    assert len(run_json("category", "feedback", "desk", table)) == len(rows)
    assert labels_of(parking) == [["Parking"]]
    assert list(map(set, labels_of(new))) == [*map(set, before[:-1]), set()]


def test_a_table_of_corrections_with_a_bad_row_teaches_nothing(desk, tmp_path):
    (table := tmp_path / "c.csv").write_text("id,text,label\na,soup,lunch\nb,keys,lunch|travel\n")
    assert "b: this model gives" in run("category", "feedback", "desk", table, status=1).stderr
    assert run_json("category", "list")[0]["corrections"] == 0


def test_retrain_rebuilds_the_same_model_without_the_file(desk, tmp_path):
    run("category", "train", "desk", desk, "--weighting", "log-noise", "--terms", "30")
    probe = write_jsonl(tmp_path / "probe.jsonl", records(2, 100))
    before = run_json("category", "predict", "desk", probe)
    desk.unlink()
    run("retrain")
    assert run_json("category", "predict", "desk", probe) == before


def test_a_bad_row_is_reported_with_its_line_and_the_model_stays(desk, tmp_path):
    before = run_json("category", "show", "desk")
    bad = write_jsonl(tmp_path / "bad.jsonl", [*records(2), {"text": "no answer"}])
    assert "bad.jsonl, line 9: no label" in run("category", "train", "desk", bad, status=1).stderr
    assert run_json("category", "show", "desk") == before


def test_show_names_the_strongest_terms_and_delete_removes_the_model(desk):
    (shown,) = run_json("category", "show", "desk", "--top", "3")
    for term, weight in shown["strongest_terms"]["billing"]:
        assert weight > 0
        assert any(word.startswith(term) for word in ["billing", *TOPICS["billing"]])
    assert "it/printers" in run("category", "show", "desk").stdout
    run("category", "delete", "desk")
    assert run_json("category", "list") == []
    assert "no category model is named" in run("category", "predict", "desk", desk, status=1).stderr


def test_a_users_own_model_stands_in_for_the_shared_one_until_they_are_erased(desk, tmp_path):
    for folder, topic in (("Money", "billing"), ("Trips", "travel")):
        tickets.write_mail(tmp_path / "mine" / folder, topic)
    run("category", "train", "desk", tmp_path / "mine", "--user", "Alice@example.test")
    probe = write_jsonl(tmp_path / "probe.jsonl", records(1, 100, [("travel",)]))
    assert labels_of(probe, "--user", "alice@example.test") == [["Trips"]]
    assert labels_of(probe, "--user", "bob@example.test") == [["travel"]]
    run("feedback", "forget", "--user", "alice@example.test")
    assert [model["name"] for model in run_json("category", "list")] == ["desk"]


def test_evaluation_counts_a_label_unknown_to_the_model_as_missed(desk, tmp_path):
    rows = [*records(1, 100), {"text": text("billing", seed=7), "labels": ["<b>legal</b>"]}]
    data, report = write_jsonl(tmp_path / "test.jsonl", rows), tmp_path / "report.html"
    (figures,) = run_json("category", "evaluate", "desk", data, "--report", report)
    assert figures["micro_f1"] == pytest.approx(0.8)
    assert figures["macro_f1"] == pytest.approx((1 + 1 + 1 + 2 / 3 + 0) / 5)
    assert figures["confusion"]["<b>legal</b>"] == {"billing": 1}
    (wrong,) = figures["misrouted"]
    assert (wrong["id"], wrong["labels"], wrong["given"]) == (5, ["<b>legal</b>"], ["billing"])
    page = report.read_text()
    assert wrong["subject"] in page
    assert "&lt;b&gt;legal" in page
    assert "<b>" not in page
    assert page.count("<svg") == 2
    assert "Confusion matrix" in run("category", "evaluate", "desk", data).stdout


def test_cross_validation_cannot_learn_labels_that_say_nothing_and_stores_nothing(db, tmp_path):
    rows = [{"text": f"{text(seed=n)} unique{n}x", "label": "ab"[n % 2]} for n in range(60)]
    data = write_jsonl(tmp_path / "noise.jsonl", rows * 2)  # copies must share a fold
    (figures,) = run_json("category", "evaluate", "new", data, "--folds", "3", "--terms", "50")
    assert figures["accuracy"] < 0.7
    assert run_json("category", "list") == []


def test_a_report_into_a_missing_folder_is_refused_before_the_work(db, tmp_path):
    report = tmp_path / "absent" / "report.html"
    done = run("category", "evaluate", "desk", "later.csv", "--report", report, status=2)
    assert "there is no folder" in done.stderr


def test_search_keeps_the_starting_recipe_unless_another_beats_it(desk):
    (found,) = run_json("category", "search", "desk", desk, "--dry-run")
    start, leader, *_ = found["trials"]
    assert start["reserved"] == leader["reserved"]
    assert start["chosen"]


def test_search_finds_the_kernel_that_the_data_needs(db, tmp_path):
    corners = [(x + n / 200, y - n / 300) for n in range(25) for x in (-1, 1) for y in (-1, 1)]
    data = tmp_path / "xor.svm"
    data.write_text("".join(f"{'+1' if x * y > 0 else '-1'} 1:{x} 2:{y}\n" for x, y in corners))
    (found,) = run_json("category", "search", "xor", data)
    (chosen,) = (trial for trial in found["trials"] if trial["chosen"])
    assert chosen["recipe"]["kernel"] in ("polynomial", "rbf")
    assert labels_of(data, name="xor")[:4] == [["+1"], ["-1"], ["-1"], ["+1"]]
    assert "Reserved 20%" in run("category", "search", "other", data, "--dry-run").stdout
    assert len(run_json("category", "list")) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a b"], "cannot name a model"),
        (["m", "--learner", "magic"], "unknown learner 'magic'"),
        (["m", "--learner", "rocchio", "--kernel", "rbf"], "needs the hyperplane"),
        (["m", "--learner", "multiclass"], "exactly one label"),
        (["m", "--features", "people"], "too few terms"),
        (["m", "--tagger", "absent"], "no extraction model"),
        (["m", "--c", "nan"], "must be a number"),
    ],
)
def test_an_impossible_request_gets_one_line(db, tmp_path, arguments, cause):
    data = write_jsonl(tmp_path / "a.jsonl", records(3, 0, MIXED))
    error = run("category", "train", arguments[0], data, *arguments[1:], status=1).stderr
    assert cause in error
    assert error.count("\n") == 1
