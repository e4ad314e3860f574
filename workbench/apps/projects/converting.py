"""Uploads are read in a process of their own, so that none can take the server's memory."""

import logging
import subprocess
import threading
from typing import TypeVar

import msgspec

from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.projects.converter import Conversion, Order
from workbench.core.importing.records import Imported
from workbench.core.model.problems import ProblemsError
from workbench.infra import children

MAX_UPLOAD_BYTES = 25 * 2**20
MAX_UPLOAD_FILES = 500
MEMORY = 2**30
SECONDS = 120
_CHILD = "workbench.apps.projects.converter"
_ELSEWHERE = "Import it in parts, or use casewright import and then casewright upload."
_SLOTS = threading.BoundedSemaphore(2)

log = logging.getLogger(__name__)

T = TypeVar("T")


class TooLarge(Invalid):
    status = 413
    code = "too-large"


def check_upload(count: int, size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise TooLarge(f"An upload may be up to {MAX_UPLOAD_BYTES // 2**20} MB. {_ELSEWHERE}")
    if count > MAX_UPLOAD_FILES:
        raise TooLarge(f"An upload may be up to {MAX_UPLOAD_FILES} files. Zip the folder first.")


def convert(order: Order) -> Imported:
    check_upload(len(order.sources), sum(map(len, order.sources.values())))
    answer = read_in_child(_CHILD, order, Conversion, _ELSEWHERE)
    if answer.imported is None:
        raise ProblemsError(answer.problems)
    return answer.imported


def read_in_child(module: str, order: object, shape: type[T], remedy: str) -> T:
    """The answer of a module that runs `answer_capped`. `remedy` is for what is too much for it."""
    if not _SLOTS.acquire(timeout=SECONDS / 4):
        raise Conflict("The server is reading other imports. Try again in a minute.", code="busy")
    try:
        ended = subprocess.run(
            [*children.command(module), str(MEMORY), str(SECONDS + 1)],
            input=msgspec.msgpack.encode(order),
            capture_output=True,
            timeout=SECONDS,
            env=children.environment(),
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TooLarge(f"Reading this took more than {SECONDS} seconds. {remedy}") from None
    finally:
        _SLOTS.release()
    if ended.returncode == children.OUT_OF_MEMORY or ended.returncode < 0:
        raise TooLarge(f"Reading this takes more memory than an import may have. {remedy}")
    if ended.returncode:
        log.error("An import failed:\n%s", ended.stderr[-4000:].decode(errors="replace"))
        raise Invalid("These files could not be read. The server's log has the details.")
    return msgspec.msgpack.decode(ended.stdout, type=shape)
