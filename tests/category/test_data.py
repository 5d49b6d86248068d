import pytest

from mailfilter.errors import InputError
from mailfilter.mail.inputs.document_sources import read_documents, read_examples
from mailfilter.settings import Settings
from tests.category.tickets import mail, write_mail

CLEAN = 'id,text,label\n1,"Café, closed",food\n2,No toner,it\n3,No wifi,it\n'


def examples(path, notes=None):
    return read_examples(str(path), ([] if notes is None else notes).append, Settings())


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(d.view.text, d.labels) for d in examples(tmp_path / name)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Tickets, January\n\n" + CLEAN + "\n,,\n  \n",
        "sep=;\nLabel ;TEXT;\nfood;Café, closed;\n it ;No toner;\nIT.;No wifi;\n",
        "body\tqueue\nCafé, closed\tfood\nNo toner\tit\nNo wifi\tit",
        'text,labels\n"Café, closed",[\'food\']\nNo toner,"[""it""]"\nNo wifi,it\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    expected = [("Café, closed", ("food",)), ("No toner", ("it",)), ("No wifi", ("it",))]
    assert read(tmp_path, "tickets.CSV", content) == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", 'text,label\n"two\nlines",a\nx, y,b\n', "line 4: 3 fields"),
        ("a.csv", 'text,label\nx,a\n"open,b\ny,b\n', "line 3: a quotation mark"),
        ("a.csv", "text,label\nx,a\ny,\nz,b\n", "line 3: the label is blank"),
        ("a.csv", "text,label\nПривет,b\n".encode("cp1251"), "save the file as UTF-8"),
        ("a.csv", "text,label\ncafé,a\n".encode() + b"caf\xe9,b\n", "save the file as UTF-8"),
        ("a.csv", CLEAN.encode("utf-16-le"), "save the file as UTF-8"),
        ("a.xlsx", CLEAN, "not an .xlsx workbook"),
        ("a.csv", "text,Text,label\nx,y,a\n", "two columns are named 'text'"),
        ("a.csv", "x,a\ny,b\n", "--text-column; the columns are: x, a"),
        ("a.csv", "text,label\n", "holds no examples"),
        ("a.jsonl", '{"text": "x", "label": "a"}\n\n{"text": "x",}\n', "line 3: expected one JSON"),
        ("a.jsonl", '{"text": null, "label": "a"}\n', "line 1: no text"),
        ("a.jsonl", '{"text": ["x"], "label": "a"}\n', "line 1: text must be a string"),
        ("a.jsonl", '{"text": "x", "labels": [{}]}\n', "line 1: labels must be"),
        ("a.jsonl", "[" * 100_000, "line 1: expected one JSON"),
        ("a.svm", "1 1:2\n1 2:x\n", "line 2: expected LABEL"),
        ("a.svm", "1 1:nan\n", "line 1: expected LABEL"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, content)


def test_commas_part_labels_only_in_a_column_that_is_a_list(tmp_path):
    assert read(tmp_path, "a.csv", 'text,labels\nx,"a, b"\ny,\n') == [("x", ("a", "b")), ("y", ())]
    assert read(tmp_path, "a.csv", 'text,label\nx,"Doe, Jo"\n') == [("x", ("Doe, Jo",))]


def test_svmlight_is_known_by_its_content(tmp_path):
    (tmp_path / "train.dat").write_text("# made up\n1,3 qid:4 2:0.5 7:-1e2 # first\n 4:1\n")
    found = [(d.id, d.labels, d.vector) for d in examples(tmp_path / "train.dat")]
    assert found == [("first", ("1", "3"), [(2, 0.5), (7, -100.0)]), (2, (), [(4, 1.0)])]


def test_folders_give_paths_and_an_mbox_its_name(tmp_path):
    write_mail(tmp_path / "it" / "printers", "it/printers", 1)
    write_mail(tmp_path / "spam" / "cur", "billing", 1)
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "a.txt").write_text("Note: no header\nbut text")
    (tmp_path / "trips.mbox").write_bytes(b"From a Mon Jan  4 10:00:00 2027\n" + mail("a\nb"))
    (tmp_path / "README").write_text("about")
    found = examples(tmp_path, notes := [])
    assert [d.labels for d in found] == [("it/printers",), ("new",), ("spam",), ("trips",)]
    assert (found[1].view.subject, found[1].view.text) == ("Note: no header", "but text")
    assert notes == [f"{tmp_path}/README: skipped, as it lies in no label's folder"]


def test_an_account_teaches_its_topical_folders_alone(tmp_path):
    for folder in ("", ".B&APw-ro.Reisen", ".Junk", ".Trash", ".Sent", ".Drafts", ".Archive.2026"):
        write_mail(tmp_path / folder / "cur", "travel", 1)
    assert [d.labels for d in examples(tmp_path)] == [("INBOX",), ("Büro/Reisen",)]
    assert len(list(read_documents(str(tmp_path)))) == 7
