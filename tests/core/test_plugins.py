"""The registry, over packages that Python's own metadata finds."""

import pytest

from tests.fixtures.plugins import write_package
from workbench.core.plugins import BrokenPlugin, Plugin, Registry


def admit(name, offered):
    if not isinstance(offered, int):
        raise TypeError("it must be a number")
    return offered


@pytest.fixture
def registry():
    numbers = Registry("casewright.numbers", admit)
    numbers.register("one", 1)
    return numbers


@pytest.fixture
def install(tmp_path, monkeypatch):
    def do(package, source, *names):
        write_package(tmp_path, package, "1.0", source, {"casewright.numbers": names})
        monkeypatch.syspath_prepend(tmp_path)

    return do


def test_a_package_adds_its_entries_after_our_own(registry, install):
    install("acme", "two = 2", "two")
    assert list(registry.items()) == [("one", 1), ("two", 2)]
    assert registry.built_in() == {"one": 1}
    assert registry.plugged_in() == {"two": Plugin("acme", "1.0")}
    assert registry.plugin_of("one") is registry.plugin_of("three") is None


def test_our_own_entries_are_found_without_a_look_at_the_packages(registry, monkeypatch):
    monkeypatch.delattr("importlib.metadata.entry_points")
    assert (registry["one"], registry.plugin_of("one")) == (1, None)
    assert registry.built_in() == {"one": 1}


def test_a_package_cannot_change_what_a_built_in_name_means(registry, install):
    install("acme", "one = 100", "one")
    assert (dict(registry), registry.plugged_in()) == ({"one": 1}, {})


def test_a_name_that_two_packages_add_is_refused(registry, install):
    install("acme", "two = 2", "two")
    install("zenith", "two = 22\nthree = 3", "two", "three")
    with pytest.raises(BrokenPlugin, match='acme and zenith both add "two"; uninstall one'):
        registry["two"]
    assert list(registry) == ["one", "three"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "ModuleNotFoundError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("three = 3", "AttributeError"),
        ("two = '2'", "it must be a number"),
    ],
)
def test_a_broken_package_troubles_only_those_who_ask_for_it(registry, install, source, cause):
    install("acme", source, "two")
    with pytest.raises(BrokenPlugin, match=f"of the package acme cannot be loaded .*{cause}"):
        registry["two"]
    assert dict(registry) == {"one": 1}
