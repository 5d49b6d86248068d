"""A real name server on loopback, which knows only the records that it is given.

with NameServer('friend.example. TXT "v=spf1 -all"') as server, Relay(server, 0.2) as slow:
    Daemon(db, "milter", verify_senders=True, dns_servers=slow.address)
"""

import asyncio
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import dns.exception
import dns.message
import dns.query

from tests.support import needs
from tests.support.daemon import wait_until

_ROOT = "$TTL 300\n. SOA ns.test. root.test. 1 300 300 300 300\n. NS ns.test.\n"
_CONFIGURATION = """
server:
    ip-address: 127.0.0.1@{port}
    username: ""
    zonesdir: "{folder}"
    xfrdir: "{folder}"
    logfile: "log"
    zonelistfile: "zones"
    database: ""
    pidfile: ""
    xfrdfile: ""
    rrl-ratelimit: 0
remote-control:
    control-enable: no
zone:
    name: "."
    zonefile: "root"
"""


def txt(name, text):
    """A line of a zone file."""
    strings = (text[start : start + 250] for start in range(0, len(text), 250))
    return f"{name}. TXT " + " ".join(f'"{string}"' for string in strings) + "\n"


class NameServer(ExitStack):
    """nsd, serving the whole name space. Names in `failing` and below them get SERVFAIL."""

    def __init__(self, records, failing=()):
        super().__init__()
        nsd = needs.program("nsd")
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        unloaded = "".join(f'zone:\n name: "{name}"\n zonefile: "none"\n' for name in failing)
        (folder / "conf").write_text(
            _CONFIGURATION.format(port=self.port, folder=folder) + unloaded
        )
        (folder / "root").write_text(_ROOT + records + "\n")
        process = subprocess.Popen([nsd, "-d", "-c", folder / "conf"], stderr=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.terminate)
        response = wait_until(self._answer, 30)
        if not response.answer:
            log = (folder / "log").read_text()
            self.close()
            raise AssertionError(log)

    def _answer(self):
        with suppress(dns.exception.Timeout, OSError):
            return dns.query.udp(dns.message.make_query(".", "SOA"), "127.0.0.1", 0.1, self.port)


class Relay(ExitStack):
    """Passes UDP queries on to a server, and its answers back `delay` seconds late.

    `queries` holds all that came. With a delay of None it is silent.
    """

    def __init__(self, server, delay=0.0):
        super().__init__()
        self.delay, self.queries = delay, []
        self._front, self._back = (
            self.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2)
        )
        self._front.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._front.bind(("127.0.0.1", 0))
        self._back.connect(("127.0.0.1", server.port))
        self._back.settimeout(30)
        self.port = self._front.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self._loop = asyncio.new_event_loop()
        self._loop.add_reader(self._front, self._pass_on)
        thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        thread.start()
        self.callback(self._loop.close)
        self.callback(thread.join)
        self.callback(self._loop.call_soon_threadsafe, self._loop.stop)

    @property
    def names(self):
        return [str(dns.message.from_wire(query).question[0].name) for query in self.queries]

    def is_silent_on(self, query):
        return self.delay is None

    def _pass_on(self):
        query, client = self._front.recvfrom(4096)
        self.queries.append(query)
        if not self.is_silent_on(query):
            self._back.send(query)
            self._loop.call_later(self.delay, self._front.sendto, self._back.recv(4096), client)
