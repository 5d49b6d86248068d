import base64
from pathlib import Path
from urllib.parse import quote

import pytest

from mailfilter.features.links import link_domains
from mailfilter.features.signals import signals
from mailfilter.mail.reader import read_view

CASES = Path(__file__).parent.parent / "mail" / "cases"
TARGET = "https://www.example.org/minutes?a=1"
QUOTED = quote(TARGET, safe="")
SAFE_LINKS = "https://eur01.safelinks.protection.outlook.com/?url={}&data=05%7C02"


def html_view(html):
    return read_view(f"Content-Type: text/html\n\n{html}".encode())


def test_an_address_written_in_a_page_with_an_image_is_a_link():
    view = read_view((CASES / "bare-url-in-html.eml").read_bytes())
    assert link_domains(view) == ["example.net", "example.com"]


@pytest.mark.parametrize(
    ("text", "domains"),
    [
        ("See HTTPS://Shop.Example.co.uk/a.b/c.com.", ["example.co.uk"]),
        (
            "(www.example.de), example.com. example.io/login",
            ["example.de", "example.com", "example.io"],
        ),
        ("请访问www.example.cn了解", ["example.cn"]),
        ("http://bank.com:x@evil.example/ http://3232235777/", ["evil.example", "numeric-address"]),
        ("http://pаypal.com/", ["pаypal.com"]),
        ("filler " * 2000 + "example.com", ["example.com"]),
        ("ann@example.com ann.org@example.de setup.py 1.5/2 e.g. and.also/or wait...", []),
    ],
)
def test_addresses_written_as_text(text, domains):
    assert link_domains(read_view(f"Subject: a\n\n{text}".encode())) == domains


def test_a_wrapped_link_is_one_link_whose_text_agrees_with_it():
    view = read_view((CASES / "link-wrapper.eml").read_bytes())
    assert view.links == "https://www.example.org/minutes\thttps://www.example.org/minutes\n"
    assert link_domains(view) == ["example.org"] and "link-text" not in signals(view)


@pytest.mark.parametrize(
    "wrapped",
    [
        SAFE_LINKS.format(QUOTED),
        SAFE_LINKS.format(quote(f"https://www.google.com/url?sa=t&url={QUOTED}", safe="")),
        f"https://urldefense.com/v3/__{TARGET}__;!!abc$",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__www.example.org_minutes-3Fa-3D1&d=x",
        f"https://linkprotect.cudasvc.com/url?a={QUOTED}&c=E",
        f"https://secure-web.cisco.com/{'x' * 300}/{QUOTED}",
        "https://eu-west-1.protection.sophos.com?d=example.org&u="
        + base64.urlsafe_b64encode(TARGET.encode()).decode(),
        f"https://protect.checkpoint.com/v2/___{TARGET}___.YzJ1",
        "https://www.google.co.uk/amp/s/www.example.org/minutes?a=1",
    ],
)
def test_wrapped_links_count_as_their_target(wrapped):
    assert read_view(f"Subject: a\n\nSee <{wrapped}> now".encode()).text == f"See <{TARGET}> now"
    written = wrapped.replace("&", "&amp;").replace("minutes", "min\nutes")
    assert html_view(f'<a href="{written}">here</a>').links == f"{TARGET}\there\n"


@pytest.mark.parametrize(
    "address",
    [
        f"https://evil.example/?url={QUOTED}",
        f"https://safelinks.protection.outlook.com.evil.example/?url={QUOTED}",
        f"https://www.google.com.evil.example/url?q={QUOTED}",
    ],
)
def test_nobody_else_can_pose_as_a_wrapper(address):
    assert link_domains(html_view(f'<a href="{address}">here</a>')) == ["evil.example"]


def test_a_target_cannot_change_the_page():
    target = quote(f'{TARGET}"><!--', safe="")
    assert html_view(f'<a href="{SAFE_LINKS.format(target)}">here</a> now').text == "here now"


@pytest.mark.parametrize(
    "address",
    [
        f"https://chn01.safelinks.protection.partner.outlook.cn/?url={QUOTED}",
        f"https://statics.teams.cdn.office.net/evergreen-assets/safelinks/1/a.html?url={QUOTED}",
        "https://shared.outlook.inky.com/link?domain=example.org&t=h.e",
        f"https://abc.r.us-east-1.awstrack.me/L0/{QUOTED}/1/0100/a=",
        f"https://translate.google.com/translate?sl=auto&u={QUOTED}",
        "https://www.bing.com/ck/a?!&&p=1&u=a1aHR0cHM6Ly9leGFtcGxlLm9yZy8&ntb=1",
        f"https://www.linkedin.com/redir/redirect?url={QUOTED}",
    ],
)
def test_a_redirectors_link_counts_as_its_target(address):
    assert link_domains(html_view(f'<a href="{address}">here</a>')) == ["example.org"]
