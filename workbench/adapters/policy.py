"""What this process may reach and run."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# Cloud providers' metadata services that lie outside the link-local ranges.
_METADATA = frozenset(
    map(ipaddress.ip_address, ("100.100.100.200", "168.63.129.16", "fd00:ec2::254"))
)
_METADATA_NAME = re.compile(r"(metadata|instance-data)(\.goog|\..*internal)?")
# Its last label starts with a letter, so no reader takes it for an address.
_HOST_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
SCRIPTS_ARE_OFF = "Scripts are off on this server. Its admin can set CASEWRIGHT_SCRIPTS=1."
_YES = ("1", "true", "yes", "on")


class Policy(Struct, frozen=True):
    """What may be reached and run. The defaults suit a person's own command line. `hidden` are
    folders that no script sees."""

    private_addresses: bool = True
    allowed_hosts: tuple[str, ...] = ()
    scripts: bool = True
    hidden: tuple[Path, ...] = ()
    personal: bool = True  # it acts for one person, whom it may ask to sign in

    @classmethod
    def for_server(
        cls, on_loopback: bool, environ: Mapping[str, str], hidden: Iterable[Path] = ()
    ) -> "Policy":
        hosts = environ.get("CASEWRIGHT_ALLOW_HOSTS", "").replace(",", " ").lower().split()
        scripts = environ.get("CASEWRIGHT_SCRIPTS", "").strip().lower()
        runs_scripts = scripts in _YES if scripts else on_loopback
        return cls(on_loopback, tuple(hosts), runs_scripts, tuple(hidden), personal=False)

    def refusal(self, host: str, port: int, resolved: str) -> str | None:
        """Why a request to that host may not go to that address."""
        address = _innermost(ipaddress.ip_address(resolved.partition("%")[0]))
        if address.is_link_local or address.is_multicast or address in _METADATA:
            return f"{host} is a link-local or metadata address, which is never allowed."
        if address.is_global or self.private_addresses or self._lists(host.lower(), port, address):
            return None
        return (
            f"{host} is a private address, and this server is open to a network. "
            "Its admin can allow the host in CASEWRIGHT_ALLOW_HOSTS."
        )

    def trusts_name(self, host: str, port: int) -> bool:
        """Whether a proxy may look the host up, although what it finds cannot be checked."""
        if not _HOST_NAME.fullmatch(host) or _METADATA_NAME.fullmatch(host):
            return False
        return self.private_addresses or bool({host, f"{host}:{port}"} & {*self.allowed_hosts})

    def _lists(self, host: str, port: int, address: Address) -> bool:
        for entry in self.allowed_hosts:
            try:
                if entry in (host, f"{host}:{port}") or address in ipaddress.ip_network(
                    entry, False
                ):
                    return True
            except ValueError:
                continue
        return False


def _innermost(address: Address) -> Address:
    """An IPv6 address may only be an IPv4 one in a wrapper."""
    if isinstance(address, ipaddress.IPv4Address):
        return address
    if address in _NAT64:
        return ipaddress.IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
