from hypothesis import given
from hypothesis import strategies as st

from mailfilter.mail.reader import read_view
from mailfilter.mail.view import View
from mailfilter.models.spam.model import Clue
from mailfilter.servers.web.colouring import coloured


def test_words_are_shaded_by_their_share_of_the_clues_in_their_own_zone():
    view = View(headers="subject: Prize\n", text="Prize draw at the meeting, the end")
    clues = [
        Clue("Prize", "text", 1.0),
        Clue("draw … meeting", "text", -0.8),
        Clue("the", "text", 0.2),
    ]
    mail = coloured(view, clues)
    shaded = [run for run in mail.text if run[1]]
    assert shaded == [("Prize", "spam3"), ("draw", "ham2"), ("meeting", "ham2")]
    assert mail.subject == [("Prize", "")]


@given(st.text("ab ½ﬁ中\u200b\u0301<\n"))
def test_colouring_never_changes_the_text(text):
    clues = [Clue(word, "text", 1.0) for word in [*text, *text.split()]]
    assert "".join(run for run, _ in coloured(View(text=text), clues).text) == text.strip()


def test_of_two_links_with_one_text_only_the_deceptive_one_is_marked():
    links = "https://bank.com/\tbank.com\nhttps://bank.com@evil.example/\tbank.com\n"
    runs = coloured(View(text="See bank.com or bank.com now", links=links), []).text
    assert [run for run, _ in runs] == [
        "See bank.com",
        " or bank.com",
        "really goes to evil.example",
        " now",
    ]


def test_what_was_cut_or_not_weighed_is_named():
    assert coloured(View(text="Hello"), []).cuts == []
    links = "".join(f"<a href='https://x.example/{n}'>link {n}</a> " for n in range(5000))
    cuts = " ".join(coloured(read_view(f"Content-Type: text/html\n\n{links}".encode()), []).cuts)
    assert "weighed only" in cuts and "The text may be cut" in cuts and "list of links" in cuts
