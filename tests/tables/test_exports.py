"""Tables as spreadsheets and ticket systems export them. Those in exports/ are model-written."""

import csv
import datetime
import io
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfilter.mail.inputs.tables import guarded, table_records
from tests.extraction.orders import TUTORIAL, order
from tests.support.command import run, run_json

EXPORTS = Path(__file__).parent / "exports"
TICKETS = EXPORTS / "tickets.csv"


@pytest.fixture(autouse=True)
def empty_site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MAILFILTER_DB", str(tmp_path / "db"))


def predictions(training, *options, on=TICKETS):
    run("category", "train", "desk", training, *options)
    return run_json("category", "predict", "desk", on)


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def write_csv(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


@pytest.mark.parametrize("name", ["tickets.xlsx", "tickets-utf16.txt", "tickets-1252.csv"])
def test_every_format_gives_the_same_model_and_predictions(name):
    assert predictions(EXPORTS / name, on=EXPORTS / name) == predictions(TICKETS)


@pytest.mark.parametrize(
    ("name", "title", "text", "label"),
    [
        ("jira.csv", "Summary", "Description", "Component/s"),
        ("servicenow.csv", "short_description", "description", "assignment_group"),
        ("zendesk.csv", "Subject", "Description", "Group"),
        ("queue-and-category.csv", "Subject", "Description", "Queue"),
    ],
)
def test_an_export_trains_once_its_label_column_is_named(name, title, text, label):
    refusal = run("category", "train", "desk", EXPORTS / name, status=1).stderr
    assert "--label-column" in refusal and f"{title}, {text}, {label}" in refusal
    options = ["--title-column", title, "--text-column", text, "--label-column", label.upper()]
    assert predictions(EXPORTS / name, *options) == predictions(TICKETS)
    output = run("category", "train", "desk", EXPORTS / name, *options[-2:]).stdout
    assert f"text from {text!r}; title from {title!r}; label from {label!r}" in output


def test_two_columns_that_could_be_the_label_are_an_error():
    result = run("category", "train", "desk", EXPORTS / "queue-and-category.csv", status=1)
    assert "'Category' and 'Queue' could each be the label" in result.stderr


def test_a_misspelt_column_is_named():
    result = run("category", "train", "desk", TICKETS, "--text-column", "txet", status=1)
    assert "there is no column 'txet'" in result.stderr


def test_columns_that_share_a_name_are_a_list_of_labels_or_else_ignored():
    rows = [
        ["Comment", "Comment", "Text", "Labels", "Labels"],
        "1 2 x a b".split(),
        "1 2 y a ".split(" "),
    ]
    (summary,) = run_json("category", "train", "desk", write_csv("a.csv", rows))
    assert summary["categories"] == {"a": 2, "b": 1}


def test_the_sheet_with_the_table_is_found_and_two_are_an_error():
    rows = list(csv.reader(io.StringIO(TICKETS.read_text())))
    one = workbook("a.xlsx", About=[["Exported today"]], Tickets=[["January"], [], *rows])
    assert predictions(one) == predictions(TICKETS)
    two = workbook("b.xlsx", January=rows, February=rows)
    assert "'January' and 'February'" in run("category", "train", "desk", two, status=1).stderr


@pytest.mark.parametrize("kind", ["category", "extract"])
def test_a_piped_table_is_never_taken_for_one_message(kind):
    run(kind, "train", "m", TICKETS if kind == "category" else TUTORIAL / "marked.csv")
    for name in "tickets.csv", "tickets-utf16.txt":
        result = run(kind, "predict", "m", "-", stdin=(EXPORTS / name).read_bytes(), status=1)
        assert "a table must be named" in result.stderr


def test_a_text_file_in_utf16_is_read_as_its_text():
    for encoding in "utf-8", "utf-16":
        Path(f"{encoding}.txt").write_text("Message, as promised: my parcel is late", encoding)
    wide, plain = (predictions(TICKETS, on=f"{name}.txt") for name in ("utf-16", "utf-8"))
    assert wide[0] | {"id": "utf-8.txt"} == plain[0]


def test_fields_are_found_in_the_subject_and_the_result_can_be_fed_back():
    run("extract", "train", "orders", TUTORIAL / "marked.csv")
    output = run("extract", "predict", "orders", EXPORTS / "subject-dropped.csv", "--csv").stdout
    (row,) = csv.DictReader(io.StringIO(output))
    assert (row["id"], row["order"], row["total"]) == ("T-1", "PO-52940", "€268.00")
    Path("checked.csv").write_text(output)
    result = run_json("extract", "feedback", "orders", "checked.csv")
    assert result == [{"examples": 1, "wrong_before": 0, "wrong_after": 0}]


def test_a_column_is_a_field_only_if_the_texts_hold_its_values_or_the_user_says_so():
    rows = [["Subject", "Description", "Order", "Status", "Agent"]]
    for seed in range(6):
        number = order(seed).described_spans()[0]["text"]
        rows.append([f"About {number}", "It is open" if seed % 2 else "Hi", number, "Open", "Jo"])
    result = run("extract", "train", "shop", write_csv("a.csv", rows))
    assert "fields from 'Order'\n" in result.stdout and "'Status' is taken for no" in result.stderr
    (named,) = run_json("extract", "train", "shop", "a.csv", "--label-column", "status")
    assert named["spans"] == {"Status": 3}


def test_a_workbooks_numbers_and_dates_are_found_as_the_text_spells_them():
    row = ["Pay 1,240.00 by 18 March 2027 for 884120700012", 1240.0, datetime.date(2027, 3, 18)]
    data = workbook("a.xlsx", Orders=[["text", "total", "due", "order"], [*row, 884120700012]])
    (result,) = run_json("extract", "train", "shop", data)
    assert result["spans"] == {"total": 1, "due": 1, "order": 1}


@given(st.text("'=-; \"\na", max_size=12))
def test_a_guarded_cell_reads_back_as_it_was(text):
    cell = text.strip() or "a"
    (record,) = table_records(Path(), ["text"], [(1, guarded([cell]))], "row")
    assert record.fields["text"] == cell


@pytest.mark.parametrize("column", ["Case Number", "Ticket#", "ticket_id", "RequestID"])
def test_predictions_repeat_the_ticket_number_by_any_usual_name(column):
    new = write_csv("new.csv", [[column, "Description"], ["C-77", "No toner"]])
    assert predictions(TICKETS, on=new)[0]["id"] == "C-77"
