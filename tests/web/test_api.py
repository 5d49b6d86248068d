import socket

import pytest

from tests.support import mails
from tests.support.command import run_json
from tests.support.daemon import wait_until


def test_classify_agrees_with_the_command_in_either_form(daemon, client):
    raw = mails.message("spam", 600)
    (expected,) = run_json("--db", daemon.db, "classify", "-", stdin=raw)
    answer = client.api("classify", raw)
    assert (answer["verdict"], answer["score"]) == ("spam", expected["score"])
    assert client.api("classify", {"message": raw.decode(), "user": None}) == answer


def test_feedback_changes_the_verdict_until_it_is_forgotten(client, arrive):
    raw = mails.message("spam", 601)
    key = arrive(raw)
    answer = client.api("feedback", {"id": key, "label": "ham"})
    assert (answer["before"]["verdict"], answer["after"]["verdict"]) == ("spam", "ham")
    wait_until(lambda: client.api("classify", raw)["verdict"] == "ham", 5)  # on PostgreSQL
    assert client.api("feedback", raw, label="ham")["changed"] is False
    assert client.api("feedback", raw, label="forget")["after"]["verdict"] == "spam"


def test_feedback_for_a_user_changes_only_their_verdict(client):
    raw = mails.message("spam", 602)
    client.api("feedback", raw, label="ham", user="Ann@Example.test")
    wait_until(lambda: client.api("classify", raw, user="ann@example.test")["verdict"] == "ham", 5)
    assert client.api("classify", raw, user="bob@example.test")["verdict"] != "ham"
    client.api("feedback", raw, label="forget", user="ann@example.test")


def test_the_api_and_the_command_explain_and_find_alike(daemon, client, arrive):
    key = arrive(mails.message("spam", 604), user="Cleo+shop@example.test")
    (printed,) = run_json("--db", daemon.db, "explain", "--id", key)
    del printed["source"]
    assert client.api("explain", id=key)["explanations"] == [printed]
    (row,) = run_json("--db", daemon.db, "log", "Cleo <cleo@example.test>")
    assert row == printed["decision"]
    assert [d["id"] for d in client.api("decisions", search="cleo@")["decisions"]] == [key]


def test_a_large_message_gets_a_verdict(client):
    assert client.api("classify", mails.message("spam", 603, words=150_000))["verdict"] == "spam"


def test_decisions_are_paged_without_gaps(client):
    sent = [client.api("classify", mails.message("ham", n), user="pager@x.test") for n in range(5)]

    def listed(**more):
        return client.api("decisions", recipient="PAGER", **more)["decisions"]

    wait_until(lambda: len(listed()) == 5)
    first = listed(limit=3)
    both = first + listed(limit=3, before=first[-1]["number"])
    assert sorted(row["id"] for row in both) == sorted(answer["id"] for answer in sent)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("classify", b"", 400, "no message"),
        ("classify", {"message": 7}, 400, "strings"),
        ("classify", b"x" * 2_000_001, 413, "larger than 2000000"),
        ("classify", None, 405, "Not Allowed"),
        ("feedback?label=junk", b"Hi", 400, "spam, ham or forget"),
        ("feedback?label=spam&usr=ann", b"Hi", 400, "unknown field 'usr'"),
        ("feedback?label=spam&id=00", b"Hi", 400, "either"),
        ("feedback", {"label": "spam", "id": "\udc80\0"}, 404, "no message has the id"),
        ("feedback?label=a&model=none", b"Hi", 400, "no category model"),
        ("decisions?limit=0", None, 400, "limit"),
        ("decisions?before=" + "9" * 30, None, 400, "before"),
        ("decisions?since=soon", None, 400, "neither a time"),
        ("decisions?search=" + "a" * 401, None, 400, "at most 400"),
        ("explain?id=00", None, 404, "no message has the id"),
        ("decisions?verdict=junk", None, 400, "verdict"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_its_cause(client, path, body, status, cause):
    answer = client.request(f"/api/{path}", body)
    assert answer.status == status
    assert cause in answer.json["error"]


def test_what_is_not_http_gets_400_and_no_traceback(daemon):
    with socket.create_connection(("127.0.0.1", daemon.port("web")), timeout=60) as sock:
        sock.sendall(b"GET / HTTP/1.1\r\nContent-Length: many\r\n\r\n")
        assert b" 400 " in sock.recv(100)
    assert "Traceback" not in daemon.log
