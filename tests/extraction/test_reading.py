"""Every form of marked data gives the marks that its author meant, or names the bad line."""

import json

import pytest

from mailfilter.errors import InputError
from mailfilter.models.extraction.reading import read_marks, read_passages
from tests.extraction.orders import values

TEXT = "Ship to Lake Town by noon"
PLACE = [("place", "Lake Town")]


@pytest.fixture
def read(tmp_path):
    def read(name, content, report=pytest.fail):
        (tmp_path / name).write_bytes(content.encode())
        return [values(example) for example in read_marks(str(tmp_path / name), report).examples]

    return read


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "spans": [{"start": 8, "end": 17, "label": "place"}]},
        {"text": TEXT, "spans": [{"start": 7, "end": 18, "label": "place"}]},
        {"text": TEXT, "spans": [{"start": 8.0, "end": "17", "label": "place"}]},
        {"text": TEXT, "label": [[8, 17, "place"]], "Comments": []},
        {"data": TEXT, "labels": [[8, 17, "place"], [8, 17, "place"]]},
        {"text": TEXT, "entities": [{"start_offset": 8, "end_offset": 17, "label": "place"}]},
        {"tokens": TEXT.split(), "tags": ["O", "O", "B-place", "I-place", "O", "O"]},
    ],
)
def test_json_lines_in_our_form_and_doccanos(read, record):
    assert read("export.txt", f"\ufeff{json.dumps(record)}\r\n\r\n") == [PLACE]


def test_many_bad_spans_are_reported_in_one_run(read):
    lines = [json.dumps({"text": TEXT, "spans": [[8, end, "place"]]}) for end in range(25, 38)]
    with pytest.raises(InputError, match=r"jsonl, line 2: .*; line 3: .*line 11: .*; and 2 more$"):
        read("data.jsonl", "\n".join(lines))


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        ([[8, 17, "place"], [13, 20, "time"]], r"8-17 \(place\) and 13-20 \(time\) overlap"),
        ([[8, 26, "place"]], "out of range: the text has 25 characters"),
        ([[-1, 4, "place"]], "out of range"),
        ([[8, 8, "place"]], "out of range"),
        ([[4, 5, "place"]], "only white space"),
        ([[8, 17]], "needs whole numbers"),
        ([[8.5, 17, "place"]], "needs whole numbers"),
        ([{"start": 9, "end": 17, "label": "place", "text": "Lake Town"}], "covers 'ake Town'"),
        (None, 'expected "spans"'),
    ],
)
def test_a_bad_span_is_reported_with_its_line(read, spans, cause):
    lines = [json.dumps({"text": TEXT, "spans": marks}) for marks in ([], spans)]
    with pytest.raises(InputError, match=f"data.jsonl, line 2: .*{cause}"):
        read("data.jsonl", "\n".join(lines))


@pytest.mark.parametrize(
    "tags", ["B-p I-p B-p O B-q", "I-p I-p B-p O I-q", "B-p E-p S-p O S-q", "B-p L-p U-p O U-q"]
)
@pytest.mark.parametrize("line", ["{}\t{}\n", "{} NN  {} \r\n"])
def test_every_tagging_scheme_gives_the_same_spans(read, tags, line):
    body = "".join(map(line.format, "#bcde", tags.split()))
    content = f"-DOCSTART- -X- O\n\n# sent_id = 1\n{body}\n\n{body}"
    assert read("data.txt", content) == [[("p", "# b"), ("p", "c"), ("q", "e")]] * 2


def test_plain_tags_mark_each_word(read):
    assert read("a.conll", "(\t-LRB-\nold\tJJ\nred\tJJ\n") == [
        [("-LRB-", "("), ("JJ", "old"), ("JJ", "red")]
    ]
    rows = ["1-2 can't _ _", "1 ca can AUX", "2 n't not PART"]
    content = "# text = can't\n" + "".join("\t".join(r.split() + ["_"] * 6) + "\n" for r in rows)
    assert read("a.conllu", content) == [[("AUX", "ca"), ("PART", "n't")]]


@pytest.mark.parametrize(("last", "cause"), [("c", "expected 2 columns"), ("c\tB_p", "'B_p'")])
def test_a_bad_column_line_is_reported(read, last, cause):
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        read("a.conll", f"a\tB-p\n\nb\tO\n{last}\n")


def test_passages_to_predict_need_no_answers(tmp_path):
    files = {"a.conll": "Lake\nTown\n", "a.jsonl": '{"text": "Lake Town"}', "a.txt": "Lake Town"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
        assert [e.text for e in read_passages(str(tmp_path / name), False).examples] == [
            "Lake Town"
        ]


def test_a_text_file_keeps_lines_that_look_like_headers(read, tmp_path):
    (tmp_path / "a.txt").write_text("Date: 3 May\nPlace: Lake Town\n\nCome early.\n")
    assert read("a.csv", "file,place\na.txt,Lake Town\n") == [PLACE]


def test_records_are_never_taken_for_a_message(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "Lake Town"}')
    with pytest.raises(InputError, match="holds JSON, not a message"):
        list(read_passages(str(tmp_path), False).examples)


def test_table_values_are_found_in_the_decoded_message(read, tmp_path):
    (tmp_path / "a.eml").write_text(
        "Subject: PO-7731\nContent-Type: text/plain; charset=utf-8\n"
        "Content-Transfer-Encoding: quoted-printable\n\n"
        "On 3/4/2027, 3 days late: po-7731 for M=C3=BCller\n  GmbH. Quantity: 3, rye and oats.\n"
    )
    table = "Orders\r\n\r\nFile;Order No;Buyer;Quantity;Item\r\n"
    table += "a.eml;PO-7731;müller gmbh;3;rye | oats\r\n;;;;\r\n"
    assert read("a.csv", table) == [
        [
            ("Order No", "PO-7731"),
            ("Order No", "po-7731"),
            ("Buyer", "Müller\n  GmbH"),
            ("Quantity", "3"),
            ("Item", "rye"),
            ("Item", "oats"),
        ]
    ]
    [example] = read_marks(str(tmp_path / "a.csv"), pytest.fail).examples
    assert example.text[: example.spans[3].start].endswith("Quantity: ")


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("1240", "1,240.00"),
        ("386.5", "386,50"),
        ("2027-03-18", "18 March 2027"),
        ("3/18/27", "18 March 2027"),
        ("18.03.2027", "18 March 2027"),
        ("Zu\u0308rich", "Zürich"),
    ],
)
def test_a_value_that_a_spreadsheet_rewrote_is_still_found(read, cell, written):
    text = "Pay $1,240.00 or 386,50 or 12.40 in Zürich by 18 March 2027, not 19 March 2027"
    assert read("a.csv", f'text,field\n"{text}",{cell}\n') == [[("field", written)]]


def test_a_date_that_could_be_either_of_two_is_not_guessed(read):
    reports = []
    assert read("a.csv", "text,due\n3 April 2027 or 4 March 2027,03/04/2027\n", reports.append) == [
        []
    ]
    assert len(reports) == 1


def test_a_span_that_cuts_a_word_is_reported(read):
    reports = []
    read("a.jsonl", json.dumps({"text": TEXT, "spans": [[8, 16, "place"]]}), reports.append)
    assert "line 1: the span 8-16 (place) cuts a word" in reports[0]


def test_table_values_that_cannot_be_placed_are_reported(read):
    reports = []
    table = 'text,total,town,lake\n"Pay 1,250.00 in Lake Town",250,Lake Town,Lake\nPay 5,5,,\n'
    assert read("a.csv", table, reports.append) == [[("town", "Lake Town")], [("total", "5")]]
    assert [report.partition("a.csv, ")[2] for report in reports] == [
        "line 2: total '250' is not in the message as written; left unmarked",
        "line 2: lake 'Lake' lies within another field; left unmarked",
    ]


def test_a_table_names_one_message_of_an_mbox(read, tmp_path):
    separator = "From a@b.example Mon Jan  4 10:00:00 2027\n"
    (tmp_path / "box").write_text(
        f"{separator}Subject: rye\n\n.\n\n{separator}Subject: oats\n\n.\n"
    )
    assert read("a.csv", "file,item\nbox#2,oats\n") == [[("item", "oats")]]
    for name, cause in ("box", "box holds 2 messages"), ("gone.eml", "there is no message file"):
        with pytest.raises(InputError, match=f"line 2: {cause}"):
            read("a.csv", f"file,item\n{name},oats\n")
