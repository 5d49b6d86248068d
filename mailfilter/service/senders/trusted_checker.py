"""Take the results of SPF, DKIM and DMARC from the site's own checker."""

from mailfilter.mail.auth_results import Result, read_report
from mailfilter.mail.raw_header import RawHeader
from mailfilter.mail.sample import Delivery
from mailfilter.service.senders.names import domain_name, domain_of

_MOST_REPORTS = 20
_LONGEST_REPORT = 8000
_MOST_SIGNERS = 5
_KNOWN = {"pass", "fail", "softfail", "neutral", "none", "permerror"}


def with_trusted_results(delivery: Delivery, header: RawHeader, checker: str) -> Delivery:
    """Only the checker's topmost header with a DMARC result counts.

    Any below it may have come with the message.
    """
    for value in header.values("authentication-results")[:_MOST_REPORTS]:
        report = read_report(value[:_LONGEST_REPORT])
        if report.checker != checker.lower().removesuffix("."):
            continue
        if len(value) > _LONGEST_REPORT:
            break
        if any(result.method == "dmarc" for result in report.results):
            return _with_results(delivery, header.sole_author, report.results)
    return delivery


def _with_results(delivery: Delivery, author: str, results: list[Result]) -> Delivery:
    first = {result.method: result for result in results[::-1]}
    known = {method: found.result for method, found in first.items() if found.result in _KNOWN}
    passed = [result for result in results if result[:2] == ("dkim", "pass")]
    signers = filter(None, (_domain(result, "header.d") for result in passed[:_MOST_SIGNERS]))
    checked = _domain(first["dmarc"], "header.from")
    is_proven = known.get("dmarc") == "pass" and checked and checked == domain_of(author)
    return delivery._replace(
        spf=known.get("spf", ""),
        dkim="pass" if passed else known.get("dkim", ""),
        signers=tuple(signers),
        dmarc=known.get("dmarc", ""),
        proven=author if is_proven else "",
    )


def _domain(result: Result, name: str) -> str:
    """The value may be a domain or a whole address."""
    return domain_name(result.properties.get(name, "").rpartition("@")[2])
