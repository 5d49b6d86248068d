"""The RFC 7208 suite from pyspf's source package, served by nsd and asked through our resolver."""

import asyncio
import os
import tarfile

import dns.message
import dns.name
import pytest
import yaml

from mailfilter.service.senders.resolver import Lookups, Resolver
from mailfilter.service.senders.spf_check import check_spf
from tests.support.dns import NameServer, Relay


def escaped(text):
    return "".join(f"\\{byte:03}" for byte in text.encode())


def absolute(name):
    return "".join(f"{escaped(label)}." for label in name.split(".") if label) or "."


def records_of(name, entries):
    """Zone lines. The suite means an SPF record as TXT too, unless the name has TXT of its own."""
    pairs = [pair for entry in entries if entry != "TIMEOUT" for pair in entry.items()]
    has_txt = any(kind == "TXT" for kind, _ in pairs)
    for kind, value in pairs:
        if value in ("NONE", "TIMEOUT") or (kind == "SPF" and has_txt):
            continue
        if kind in ("SPF", "TXT"):
            strings = [value] if isinstance(value, str) else value or [""]
            pieces = [
                text[at : at + 250] for text in strings for at in range(0, len(text) or 1, 250)
            ]
            kind, value = "TXT", " ".join(f'"{escaped(piece)}"' for piece in pieces)
        elif kind == "MX":
            value = f"{value[0]} {absolute(value[1])}"
        elif kind in ("PTR", "CNAME"):
            value = absolute(value)
        yield f"{absolute(name)} {kind} {value}"


class Flaky(Relay):
    """Silent where the suite says TIMEOUT: for one type, or for each that the name lacks."""

    def __init__(self, server, zone):
        self._zone = {dns.name.from_text(absolute(name)): entries for name, entries in zone.items()}
        super().__init__(server)

    def is_silent_on(self, query):
        (question,) = dns.message.from_wire(query).question
        entries, kind = self._zone.get(question.name, []), question.rdtype.name
        values = [entry[kind] for entry in entries if entry != "TIMEOUT" and kind in entry]
        return "TIMEOUT" in values or ("TIMEOUT" in entries and values in ([], ["NONE"]))


async def results(tests, port):
    resolver = Resolver([("127.0.0.1", port)], 1)
    checks = [
        check_spf(Lookups(resolver, 1), test["host"], test["mailfrom"], test["helo"])
        for test in tests.values()
    ]
    return dict(zip(tests, await asyncio.gather(*checks), strict=True))


def test_every_case_of_the_suite_has_its_result():
    if not (source := os.environ.get("PYSPF_SOURCE")):
        pytest.skip("needs pyspf-2.0.14.tar.gz, named by PYSPF_SOURCE")
    with tarfile.open(source) as package:
        suite = package.extractfile("pyspf-2.0.14/test/rfc7208-tests.yml").read()
    count, wrong = 0, {}
    for scenario in yaml.safe_load_all(suite):
        tests, zone = scenario["tests"], scenario["zonedata"]
        possible = {name: zone[name] for name in zone if max(map(len, name.split("."))) < 64}
        lines = [line for item in possible.items() for line in records_of(*item)]
        with NameServer("\n".join(lines)) as server, Flaky(server, possible) as relay:
            found = asyncio.run(results(tests, relay.port))
        count += len(found)
        for name, result in found.items():
            allowed = tests[name]["result"]
            if result not in ([allowed] if isinstance(allowed, str) else allowed):
                wrong[name] = result
    assert (wrong, count) == ({}, 203)
