"""Reads the server's variables. A bad value gives the default, and a system check reports it."""

import ipaddress
import os
from contextlib import suppress

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

LARGEST = 100_000


def whole_number(name: str) -> int | None:
    with suppress(ValueError):
        if 0 < (number := int(os.environ.get(name, ""))) <= LARGEST:
            return number
    return None


def networks(name: str) -> list[Network]:
    with suppress(ValueError):
        listed = filter(None, map(str.strip, os.environ.get(name, "").split(",")))
        return [ipaddress.ip_network(each, strict=False) for each in listed]
    return []
