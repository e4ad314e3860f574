import json
from urllib.parse import quote

import pytest

from tests.adapters.worlds import own_case, world_of
from tests.fixtures.loopback import completion, loopback
from workbench.core.model.outside import MASK


def observed(tier, shop, secrets, on_server=False):
    action = {"tier": tier, "http": {"connection": "shop", "path": "/orders"}}
    known = list(secrets.values()) if on_server else ()
    connections = {"shop": {"type": "http", **shop}}
    return own_case(action, connections=connections, secrets=secrets, known_secrets=known)


@pytest.mark.parametrize("on_server", [False, True])
@pytest.mark.parametrize(
    ("url", "value", "token"),
    [
        ("${HOOK_URL}", "HOST/services/T01/B02/aB3dE5fG7hJ9", "aB3dE5fG7hJ9"),
        ("${HOOK_URL}", "HOST/plainword/", "plainword"),
        ("${HOOK_URL}", "HOST/bot123:A-b_c", "123:A-b_c"),
        ("${HOOK_URL}", "HOST/hook?t=abc&v=2", "abc"),
        ("${HOOK_URL}", "HOST/hook?zq9", "zq9"),
        ("${HOOK_URL}", "HOST/hook?sig=a%2Bb%2Fcdef", "cdef"),
        ("HOST/hooks/${HOOK_URL}", "plainword", "plainword"),
        ("HOST/hook?id=${HOOK_URL}", "zq9", "zq9"),
    ],
)
def test_a_token_in_an_address_never_shows_and_the_host_does(url, value, token, on_server):
    def echo(seen):
        return 404, {"error": f"Cannot POST {seen.target}", "next": quote(seen.target, safe="")}

    with loopback(echo) as server:
        shop = {"url": url.replace("HOST", server.url)}
        secrets = {"HOOK_URL": value.replace("HOST", server.url)}
        dry, sent = (observed(tier, shop, secrets, on_server) for tier in ("hard", "soft"))
    assert dry.observed.preview.startswith(f"POST {server.url}/")
    assert "/orders" in dry.observed.preview and token in server.seen[0].target
    assert "Cannot POST" in sent.observed.stdout and token not in repr((dry, sent))


def test_a_plain_address_masks_nothing_and_a_secret_host_shows_in_a_dry_run():
    with loopback(lambda seen: {"link": server.url + seen.target}) as server:
        sent = observed("soft", {"url": "${URL}"}, {"URL": f"{server.url}/api/v2"}, True)
        assert sent.observed.context == {"link": f"{server.url}/api/v2/orders"}
        dry = observed("hard", {"url": "http://${HOST}"}, {"HOST": server.url[7:]}, True)
        assert dry.observed.preview.startswith(f"POST {server.url}/orders\n")


@pytest.mark.parametrize("secret", ["x", "n", "42", "k3y"])
def test_a_short_secret_is_masked_as_a_word_and_leaves_json_whole(secret):
    rest = {"x": 42, "text": "next\nexit 420"}
    shop = {"headers": {"Authorization": "Bearer ${T}", "X-Other": "${T}"}}
    with loopback(lambda seen: {"heard": f"\n{seen.headers['X-Other']}", **rest}) as server:
        shop["url"] = server.url
        dry, sent = (observed(tier, shop, {"T": secret}).observed for tier in ("hard", "soft"))
    assert f"Authorization: Bearer {MASK}\nX-Other: {MASK}" in dry.preview
    assert json.loads(sent.stdout) == {"heard": f"\n{MASK}", **rest}


def test_ordinary_headers_blank_no_word():
    headers = {"X-Tenant": "shipped", "X-Author": "shipped", "X-Version": "${V}"}
    with loopback(lambda seen: {"state": "2 shipped"}) as server:
        sent = observed("soft", {"url": server.url, "headers": headers}, {"V": "2"})
    assert sent.observed.context == {"state": "2 shipped"}


@pytest.mark.parametrize(("key", "shown"), [("k3y", MASK), ("abcde", MASK), ("test", "test")])
def test_a_model_repeats_no_short_key_but_may_say_a_stand_in(key, shown):
    with loopback(lambda seen: completion(f"A {key}, not un{key}.")) as server:
        model = {"type": "openai", "url": server.url, "model": "m", "key": "${K}"}
        world, _ = world_of({}, {"model": model}, {"K": key})
        assert world.chat("model", []).text == f"A {shown}, not un{key}."
