"""Whether a client's address lies in the networks that a setting names."""

import functools
import ipaddress

from mailfilter.errors import SettingsError

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@functools.lru_cache(maxsize=16)
def parse_networks(names: tuple[str, ...], setting: str = "trusted_networks") -> list[Network]:
    try:
        return [ipaddress.ip_network(name, strict=False) for name in names]
    except ValueError as error:
        raise SettingsError(f"{setting}: {error}") from None


def address_of(client: str) -> Address:
    """A dual-stack listener reports an IPv4 client as ::ffff:a.b.c.d. Raises ValueError."""
    address = ipaddress.ip_address(client.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address


@functools.lru_cache(maxsize=1024)
def lies_in(client: str, networks: tuple[str, ...]) -> bool:
    """False for what is no address."""
    try:
        address = address_of(client)
    except ValueError:
        return False
    return any(address in network for network in parse_networks(networks))
