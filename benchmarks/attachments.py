"""Time the reading of each kind of attachment, and the verdict on hostile ones.

    python -m benchmarks.attachments

CPU is that of the reader and its child process together. Linux only.
"""

import os
import random
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageFilter

from benchmarks.frame import print_markdown
from mailfilter.mail.reader import read
from tests.scan.site import trained_database
from tests.support import attachments as files
from tests.support.bad_mail import cap_memory
from tests.support.daemon import Daemon
from tests.support.mails import message
from tests.support.milter import Mta

_ROUNDS = 20


def photo(width: int, height: int) -> Image.Image:
    """Blurred noise, which packs about as well as a photograph."""
    small = width // 8, height // 8
    noise = Image.frombytes("RGB", small, random.Random(0).randbytes(3 * small[0] * small[1]))
    return noise.filter(ImageFilter.GaussianBlur(1)).resize((width, height))


def sound_files() -> dict[str, bytes]:
    lines = message("ham", words=400).decode().splitlines()[6:]
    pages = [files.writing(f"Page {number}", *lines) for number in range(20)]
    return {
        "one that is not opened, such as a ZIP": b"PK" + bytes(50_000),
        "a calendar invitation": files.calendar("SUMMARY:Review", f"DESCRIPTION:{lines[0]}"),
        "an SVG": files.svg("".join(f"<text>{line}</text>" for line in lines)),
        "a winmail.dat": files.tnef(("notes.txt", "\n".join(lines).encode())),
        "a logo, 300 × 100": files.saved(photo(300, 100)),
        "a QR code": files.saved(files.qr_code(scale=8)),
        "a screenshot, 1920 × 1080": files.saved(photo(1920, 1080)),
        "a photo of 12 megapixels": files.saved(photo(4000, 3000), "JPEG"),
        "a PDF of 1 page": files.pdf(pages[0]),
        "a PDF of 20 pages": files.pdf(*pages),
        "a scanned PDF of 1 page": files.saved(photo(1654, 2339), "PDF"),
    }


def cpu_seconds() -> float:
    """Of this process and its living children."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    nanoseconds = (Path(f"/proc/{child}/schedstat").read_text().split()[0] for child in children)
    return time.process_time() + sum(map(int, nanoseconds)) / 1e9


def cost(raw: bytes, rounds: int = _ROUNDS) -> float:
    before = cpu_seconds()
    for _ in range(rounds):
        read(raw)
    return (cpu_seconds() - before) / rounds


def print_costs() -> None:
    read(files.with_files(("application/zip", "file", b"PK")))
    start = cost(files.with_files(("application/pdf", "file", files.pdf(b""))), 1)
    rows = []
    for name, content in sound_files().items():
        raw = files.with_files(("application/octet-stream", "file", content))
        read(raw)
        rows.append([name, f"{len(content) / 1000:,.1f}", f"{cost(raw) * 1000:.2f}"])
    rows.append(["starting the child process, once", "", f"{start * 1000:.0f}"])
    print_markdown("Reading a message with one attachment:", ["Attachment", "kB", "CPU ms"], rows)


def print_verdict_times() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        with Daemon(trained_database(Path(folder)), "milter") as daemon:
            for worker in daemon.workers():
                cap_memory(worker)
            for name, build in files.BAD_ATTACHMENTS.items():
                raw = build()
                started = time.perf_counter()
                with Mta(daemon.address("milter")) as mta:
                    assert "X-Mailfilter-Id" in mta.send(raw).headers
                rows.append([name, f"{time.perf_counter() - started:.2f}"])
        assert "fault:" not in daemon.log
    title = "Hostile attachments through the milter, under a 2 GB cap:"
    print_markdown(title, ["Attachment", "Seconds from connecting to verdict"], rows)


if __name__ == "__main__":
    print_costs()
    print_verdict_times()
