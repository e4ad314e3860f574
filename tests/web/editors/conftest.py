"""An editor without a browser: it reads the form that it was sent and submits it as one would."""

from html.parser import HTMLParser
from urllib.parse import urlencode

import pytest
from django.test import Client

from tests.fixtures.stored import Stored


class Fields(HTMLParser):
    """What a browser would submit from the editor's form, as [name, value] pairs."""

    def __init__(self, html, inside):
        super().__init__()
        self.pairs, self.commands, self.inside = [], [], inside
        self.hidden, self.open = 0, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.inside |= "data-editor" in attrs
        self.hidden += tag == "template"
        if not self.inside or self.hidden or "disabled" in attrs:
            return
        if "data-do" in attrs:
            self.commands.append(attrs["data-do"])
        if tag == "option" and self.open == "select":
            if "selected" in attrs or self.pairs[-1][1] is None:
                self.pairs[-1][1] = attrs["value"]
        elif tag in ("select", "textarea") and "name" in attrs:
            self.open = tag
            self.pairs.append([attrs["name"], None if tag == "select" else ""])
        elif tag == "input" and "name" in attrs:
            ticks = attrs.get("type") in ("checkbox", "radio")
            if not ticks or "checked" in attrs:
                self.pairs.append([attrs["name"], attrs.get("value", "on" if ticks else "")])

    def handle_data(self, data):
        if self.open == "textarea":
            self.pairs[-1][1] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        self.hidden -= tag == "template"
        self.open = None if tag == self.open else self.open
        self.inside &= tag != "form"


class OpenEditor:
    def __init__(self, actor, project, automation, query):
        self.client = Client(headers={"HX-Request": "true"})
        self.client.force_login(actor.user)
        self.base = f"/p/{project.name}/{automation}/"
        self._show(self.client.get(self.base, query), inside=False)

    def _show(self, response, inside=True):
        self.response = response
        if response["Content-Type"].startswith("text/html"):
            self.html = response.content.decode()
            form = Fields(self.html, inside)
            self.pairs, self.commands = form.pairs, form.commands

    def __getitem__(self, name):
        return dict(self.pairs)[name]

    def __setitem__(self, name, value):
        [pair for pair in self.pairs if pair[0] == name][-1][1] = value

    def give(self, key, value, prefix="case"):
        """Type in one of the case's declared inputs."""
        keys = [pair[1] for pair in self.pairs if pair[0] == f"{prefix}.input.key"]
        texts = [pair for pair in self.pairs if pair[0] == f"{prefix}.input.text"]
        texts[keys.index(key)][1] = value

    def post(self, route, **more):
        body = urlencode([*map(tuple, self.pairs), *more.items()])
        form = "application/x-www-form-urlencoded"
        return self.client.post(f"{self.base}edit/{route}", body, content_type=form)

    def do(self, command="", **typed):
        assert command in ("", "save", *self.commands), self.commands
        for name, value in typed.items():
            self[name] = value
        self._show(self.post("draft", do=command))
        return self.response

    def choose(self, name, value):
        self[name] = value
        assert self.do().status_code == 200

    def save(self):
        assert self.do("save").status_code == 200, self.response.content


@pytest.fixture
def editor(owner, project):
    def open_editor(automation="discount", actor=owner, **query):
        return OpenEditor(actor, project, automation, query)

    return open_editor


@pytest.fixture
def files(owner, project):
    return Stored(owner, project)


@pytest.fixture
def press_every_button():
    """Each from the same start. Whatever it writes, the form must still be able to show."""

    def press(form):
        start, commands = form.pairs, form.commands
        for command in commands:
            form.pairs, form.commands = [list(pair) for pair in start], commands
            response = form.do(command)
            assert response.status_code == 200 or "all that it has" in response.text, command
            assert "can only be edited as text" not in form.html, command

    return press
