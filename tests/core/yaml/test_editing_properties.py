"""Random edits to randomly laid out documents, held to the same edit on plain Python data."""

import copy
import json
import random
import re

import pytest
import yaml

from workbench.core.yaml import edits
from workbench.core.yaml.tree import Bare

WRITTEN = ["00170", "1.10", "NO", "gold", "'a # b'", '"x: y"', "true", "é😀", "2026-01-01"]
NEW = ["plain", "a, b", "x: y", "#no", "", " pad ", "two\nlines", "it's", '"', "[", "-", "007"]


class Writer:
    def __init__(self, rng, aliases):
        self.rng, self.aliases, self.count, self.anchors = rng, aliases, 0, []

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def comment(self):
        return f"  # {self.name('note')}." if self.rng.random() < 0.4 else ""

    def flow(self, depth):
        kind = self.rng.random()
        if self.anchors and kind < 0.15:
            return f"*{self.rng.choice(self.anchors)[0]} "
        if depth == 0 or kind < 0.5:
            return self.rng.choice(WRITTEN)
        members = [self.flow(depth - 1) for _ in range(self.rng.randrange(4))]
        if kind < 0.75:
            return "[" + ", ".join(members) + "]"
        return "{" + ", ".join(f"{self.name('k')}: {member}" for member in members) + "}"

    def value(self, indent, depth, after_dash):
        kind, pad = self.rng.random(), " " * (indent + 2)
        if kind < 0.08:
            return f" |{self.comment()}\n{pad}some # text\n{pad}more\n"
        if kind < 0.14:
            return f" [\n{pad}{self.flow(1)},{self.comment()}\n{pad}{self.flow(1)}\n{pad}]\n"
        if depth == 0 or kind < 0.5:
            return f" {self.flow(2)}{self.comment()}\n"
        is_map = kind < 0.8
        if after_dash and is_map and self.rng.random() < 0.7:
            return " " + self.block(indent + 2, depth - 1, True, compact=True).lstrip(" ")
        anchor = self.name("a") if self.aliases and self.rng.random() < 0.5 else ""
        deeper = indent + self.rng.choice([2, 4] if is_map or after_dash else [0, 2])
        text = f"{anchor and ' &' + anchor}{self.comment()}\n"
        text += self.block(deeper, depth - 1, is_map)
        self.anchors += [(anchor, is_map)] if anchor else []
        return text

    def block(self, indent, depth, is_map, compact=False):
        text, pad = "", " " * indent
        maps = [name for name, of_map in self.anchors if of_map]
        if is_map and maps and self.rng.random() < 0.3:
            text += f"{pad}<<: *{self.rng.choice(maps)}\n"
        for _ in range(self.rng.randint(1, 4)):
            if (text or not compact) and self.rng.random() < 0.3:
                text += self.rng.choice(["", "\n"]) + f"{pad}# {self.name('note')}.\n"
            mark = f"{self.name('k')}:" if is_map else "-"
            text += pad + mark + self.value(indent, depth, not is_map)
        return text


def reference(text):
    """The data as another reader sees it: all scalars as text, and nothing shared."""

    def merged(data):
        if isinstance(data, dict):
            data = {key: merged(value) for key, value in data.items()}
            return {**data.pop("<<", {}), **data}
        return [merged(member) for member in data] if isinstance(data, list) else data

    return merged(yaml.load(text, yaml.CBaseLoader))


def collections(data, path=()):
    if isinstance(data, dict | list):
        yield path, data
        for step, member in data.items() if isinstance(data, dict) else enumerate(data):
            yield from collections(member, (*path, step))


def new_value(rng):
    word = rng.choice(NEW)
    return rng.choice([word, word, Bare("1.50"), [word], {"key": word}, [{"set": {word: [word]}}]])


def as_text(value):
    return json.loads(json.dumps(value, default=lambda bare: bare.text))


def random_edit(rng, text):
    """The edit's name, the text after it, and the data that it should hold."""
    data = copy.deepcopy(reference(text))
    path, holder = rng.choice(list(collections(data)))
    steps = list(holder) if isinstance(holder, dict) else list(range(len(holder)))
    step, value = rng.choice(steps) if steps else None, new_value(rng)
    others = ["rename"] if isinstance(holder, dict) else ["move", "duplicate"]
    verb = rng.choice(["add", "set", "remove", *others]) if steps else "add"
    fresh = f"new{rng.random()}"
    if verb == "add" and isinstance(holder, dict):
        holder[fresh] = as_text(value)
        return verb, edits.set_value(text, (*path, fresh), value), data
    if verb == "add":
        position = rng.randint(0, len(holder))
        holder.insert(position, as_text(value))
        return verb, edits.insert(text, path, position, value), data
    if verb == "set":
        verb = "set" if isinstance(holder[step], str) else "overwrite"
        holder[step] = as_text(value)
        return verb, edits.set_value(text, (*path, step), value), data
    if verb == "remove":
        del holder[step]
        return verb, edits.remove(text, (*path, step)), data
    if verb == "rename":
        holder[fresh] = holder.pop(step)
        return verb, edits.rename(text, (*path, step), fresh), data
    if verb == "duplicate":
        holder.insert(step, holder[step])
        return verb, edits.duplicate(text, path, step), data
    target = rng.choice(steps)
    holder.insert(target, holder.pop(step))
    return verb, edits.move(text, path, step, target), data


def notes(text):
    return set(re.findall(r"# note\d+\.", text))


@pytest.mark.parametrize("aliases", [False, True])
def test_an_edit_gives_the_intended_data_and_keeps_the_comments(aliases):
    for seed in range(250):
        rng = random.Random(seed)
        text = Writer(rng, aliases).block(0, 3, True)
        for _ in range(4):
            verb, edited, wanted = random_edit(rng, text)
            assert reference(edited) == wanted, (seed, verb)
            if verb not in ("remove", "overwrite"):
                assert notes(edited) == notes(text), (seed, verb)
            text = edited


def test_an_edit_leaves_the_other_lines_as_they_were():
    for seed in range(600):
        rng = random.Random(seed)
        text = Writer(rng, aliases=False).block(0, 3, True)
        verb, edited, _ = random_edit(rng, text)
        before, after = text.split("\n"), edited.split("\n")
        if verb == "remove":
            new = {line for line in set(after) - set(before) if not line.strip().startswith("#")}
            assert len(new) <= 2, (seed, verb)
        elif verb != "overwrite":
            # Three lines are a block scalar that was set; two, a list written across lines.
            most = {"set": 3, "move": 2}.get(verb, 1)
            assert len(set(before) - set(after)) <= most, (seed, verb)
