"""Runs oidc-provider-mock for the people in its argument. It prints its issuer, and ends with stdin."""

import json
import re
import sys

from oidc_provider_mock import User, run_server_in_thread


def without_links(response):
    """Its pages name a style sheet on the internet."""
    response.set_data(re.sub(rb"<link\b[^>]*>", b"", response.get_data()))
    return response


people = [User(sub=sub, claims=claims) for sub, claims in json.loads(sys.argv[1]).items()]
with run_server_in_thread(require_nonce=True, user_claims=people) as running:
    running.app.after_request(without_links)
    print(f"http://localhost:{running.server_port}", flush=True)
    sys.stdin.read()
