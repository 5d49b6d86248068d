"""The reader against the standard library, and against another parser's expected results."""

import email
import json

import pytest

from mailfilter.mail.inputs.sources import read_index
from mailfilter.mail.parsing.charsets import codec_for, decode_as
from mailfilter.mail.parsing.html.page import read_html
from mailfilter.mail.reader import read, read_view
from tests.support.needs import corpus

OPENING = 15  # words of each part


def opening(text):
    return "".join(text.split()[:OPENING])[:150].replace(">", "")  # the view drops mbox quoting


def squeezed(view):
    return "".join((view.text + view.alternative).split()).replace(">", "")


def standard_texts(raw):
    for part in email.message_from_bytes(raw).walk():
        if part.get_content_type() in ("text/plain", "text/html"):
            # The standard library does not decode a part if white space follows this value.
            if encoding := part["Content-Transfer-Encoding"]:
                part.replace_header("Content-Transfer-Encoding", str(encoding).strip())
            content, is_html = part.get_payload(decode=True), part.get_content_subtype() == "html"
            text = decode_as(content, codec_for(content, part.get_content_charset(""), is_html))
            yield read_html(text).text if is_html else text


def disagreements(messages):
    return [
        name
        for name, raw in messages
        if not all(opening(text) in squeezed(read_view(raw)) for text in standard_texts(raw))
    ]


@pytest.mark.parametrize(
    "name", ["spamassassin", "phishing", "chinese", "enron1", "enron2", "enron3", "lingspam"]
)
def test_every_text_part_that_the_standard_library_finds_is_in_the_view(name):
    # In this one a list's footer follows the base64, and the standard library decodes nothing.
    expected = ["data/04395"] if name == "spamassassin" else []
    assert disagreements(entry[1:] for entry in read_index(corpus(name) / "index")) == expected


@pytest.mark.parametrize("name", ["spamassassin", "phishing"])
def test_line_ends_change_neither_id_nor_what_is_read(name):
    for _, source, raw in read_index(corpus(name) / "index"):
        stored = raw.replace(b"\r\n", b"\n")
        assert read(stored.replace(b"\n", b"\r\n")) == read(stored), source


def test_other_parsers_test_messages_read_as_the_standard_library_reads_them():
    paths = sorted(corpus("mime").rglob("*.eml"))
    assert len(paths) > 100
    # The standard library takes "To    :" for body text, and leaves a base64 message encoded.
    differing = disagreements((f"{p.parent.name}/{p.name}", p.read_bytes()) for p in paths)
    assert differing == ["rfc2822/example13.eml", "rfc/008.eml"]


def test_subjects_and_texts_match_the_expected_results():
    paths = sorted(corpus("mime").glob("stalwart/*/*.json"))
    assert paths
    for path in paths:
        expected, view = (
            json.loads(path.read_text()),
            read_view(path.with_suffix(".eml").read_bytes()),
        )
        for header in expected["parts"][0]["headers"]:
            if header["name"] == "subject":
                assert view.subject == " ".join(header["value"]["Text"].split()), path
        for number in expected["text_body"]:
            assert opening(expected["parts"][number]["body"].get("Text", "")) in squeezed(view), (
                path
            )
