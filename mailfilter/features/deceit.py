"""Links whose text names one site while they lead to another."""

import re
from typing import NamedTuple

from mailfilter.features.domains import is_domain, registered_domain
from mailfilter.mail.view import View

_HOST = r"[\w.-]{1,100}+"
_LINK_SHOWING_HOST = re.compile(
    rf"://(?:[^/@\s]{{0,100}}+@)?({_HOST})[^\t]*+\t((?:https?://)?([\w-]++\.{_HOST}).*)"
)


class DeceptiveLink(NamedTuple):
    host: str  # where it leads
    text: str
    shown: str  # the host that its text names


def deceptive_links(view: View) -> list[DeceptiveLink]:
    return [
        DeceptiveLink(host, text, shown)
        for host, text, shown in _LINK_SHOWING_HOST.findall(view.links)
        if registered_domain(shown) != registered_domain(host) and is_domain(shown)
    ]
