"""Posts a delivery to its webhook, signed as the Standard Webhooks specification says."""

import base64
import hmac
import json
import re
import secrets
import time

from workbench.adapters.outgoing import AddressRefused, HttpAnswer, Outgoing
from workbench.apps.notifications import failures
from workbench.apps.notifications.failures import Undelivered
from workbench.apps.notifications.models import Delivery, Webhook
from workbench.apps.notifications.payloads import PAYLOADS
from workbench.apps.projects.agent_code import server_policy
from workbench.apps.projects.vault import resealed, unseal
from workbench.core.model.effects import CannotRun
from workbench.infra.data_folder import server_address
from workbench.infra.logs import keep_out_of_logs

_PREFIX = "whsec_"
# Slack says why in one such word. Any other reply might quote the address.
_REASON = re.compile(r"[a-z]+(_[a-z]+){1,5}")


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def send_to_webhook(delivery: Delivery, webhook: Webhook) -> None:
    url, secret = _opened(webhook, webhook.sealed_url), _opened(webhook, webhook.sealed_secret)
    payload = PAYLOADS[webhook.format](delivery, server_address() + delivery.path)
    body = json.dumps(payload, ensure_ascii=False).encode()
    message_id, timestamp = str(delivery.pk), str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": signature(secret, message_id, timestamp, body),
    }
    try:
        answer = Outgoing(server_policy()).request(
            "POST", url, headers, body, timeout=failures.DEADLINE_SECONDS, harmless=False
        )
    except CannotRun as error:
        raise Undelivered(str(error), may_pass=not isinstance(error, AddressRefused)) from None
    if not 200 <= answer.status < 300:
        raise Undelivered(_refusal(answer, url), may_pass=answer.may_pass, wait=answer.wait)


def _opened(webhook: Webhook, sealed: bytes | memoryview) -> str:
    if (value := unseal(webhook.project_id, webhook.sealed_as, sealed)) is None:
        raise Undelivered(
            "Its address cannot be read, since the server's secret key has changed. "
            "Remove the webhook and add it again.",
            may_pass=False,
        )
    keep_out_of_logs([value])
    return value


def _refusal(answer: HttpAnswer, url: str) -> str:
    if 300 <= answer.status < 400:
        return f"It answered {answer.status}, and no redirect is followed. Use the final address."
    word = answer.text.strip()[:80]
    reason = f" ({word})" if _REASON.fullmatch(word) and word not in url else ""
    return f"It answered {answer.status}{reason}."


def reseal_webhooks(old_key: str) -> None:
    """Bring every webhook from under another server's key to under this one's."""
    for each in Webhook.objects.select_related("project"):
        each.sealed_url = resealed(each.project, each.sealed_as, each.sealed_url, old_key)
        each.sealed_secret = resealed(each.project, each.sealed_as, each.sealed_secret, old_key)
        each.save(update_fields=["sealed_url", "sealed_secret"])
