"""role-assistant.yaml as an assistant, and the model connection that it needs."""

import re

from workbench.core.formats.loading import load_project
from workbench.core.formats.text import decode
from workbench.core.formats.writing import dump_yaml
from workbench.core.importing.fabrix_documents import Document, Package, mapping
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import PROJECT_FILE, Files, Project

_ENVIRONMENTS = ("dev", "tst", "pro")
_ABOUT_THE_FILE = ("apiVersion", "version", "kind", "roleKey")
_DEBUG = ("enabled", "includeRuntimeLog", "includeCapabilityTrace", "includePromptTrace")
_BLOCK = re.compile(r"(?m)^connections:[ \t]*(?:#.*)?\n(?=(?:[ \t]*(?:#.*)?\n)*( *))")


def _runtime(settings: Document) -> Document:
    """Each setting from the first environment that has it."""
    runtimes = (mapping(mapping(settings.get(name)).get("runtime")) for name in _ENVIRONMENTS[::-1])
    return {key: value for runtime in runtimes for key, value in runtime.items()}


def with_connection(files: Files, settings: Document, role: str) -> tuple[str, dict[str, bytes]]:
    """The project's model; if it has none, a new one and the project.yaml that declares it."""
    project = load_project(files)
    if PROJECT_FILE in files and (
        faults := [p for p in project.problems if p.file == PROJECT_FILE]
    ):
        raise ProblemsError(faults)
    models = [name for name, each in project.connections.items() if each.type == "openai"]
    if models:
        return project.ai if project.ai in models else models[0], {}
    name, runtime = (
        "model" if "model" not in project.connections else f"{role}-model",
        _runtime(settings),
    )
    connection: Document = {
        "type": "openai",
        "url": "${MODEL_URL:-https://api.openai.com/v1}",
        "model": str(runtime.get("model") or "${MODEL_NAME}"),
        "key": "${MODEL_KEY}",
    }
    if "temperature" in runtime:
        connection["parameters"] = {"temperature": runtime["temperature"]}
    start = dump_yaml({"format": 1, "name": role}).encode()
    text = decode(files.get(PROJECT_FILE, start)).replace("\r\n", "\n").rstrip("\n") + "\n"
    if not re.search(r"(?m)^connections:", text):
        text += "connections:\n"
    if block := _BLOCK.search(text):
        lines = dump_yaml({name: connection}).splitlines(keepends=True)
        entry = "".join((block[1] or "  ") + line for line in lines)
        text = text[: block.end()] + entry + text[block.end() :]
    if name not in load_project({PROJECT_FILE: text.encode()}).connections:
        message = "The assistant needs a model. Add a connection of type openai, and import again."
        raise ProblemsError([Problem(PROJECT_FILE, 1, message)])
    return name, {PROJECT_FILE: text.encode()}


def assistant_for(
    package: Package, path: str, settings: Document, project: Project, connection: str
) -> Document:
    role, runtime = settings["roleKey"], _runtime(settings)
    own = path.rpartition("role-assistant.")[0] + "instructions.md"
    instructions = package.text(own) if own in package.sources else settings.get("instructions")
    if not isinstance(instructions, str):
        instructions = f"You assist the business role {role}. Follow your knowledge and evidence.\n"
        why = "AI Fabrix keeps them on its server. Write yours in assistant.yaml."
        package.leave(path, "The instructions, and capabilities that no test names", why)
    assistant: Document = {
        "description": str(settings.get("description") or f"Assists the business role {role}"),
        "connection": connection,
        "instructions": instructions,
    }
    if "maxLoops" in runtime:
        assistant["maxSteps"] = runtime["maxLoops"]
    model = project.connections[connection].settings
    in_force = {"maxLoops": runtime.get("maxLoops"), "model": model.get("model")}
    in_force |= mapping(model.get("parameters"))
    known = (*_ABOUT_THE_FILE, *_ENVIRONMENTS, "description", "instructions")
    lost = [key for key in settings if key not in known]
    for name in _ENVIRONMENTS:
        for section, entries in mapping(settings.get(name)).items():
            for key, value in mapping(entries).items():
                if section == "debug" and key in _DEBUG and name in project.environments:
                    environment = assistant.setdefault("environments", {}).setdefault(name, {})
                    environment.setdefault("debug", {})[key] = value
                elif section != "runtime" or in_force.get(key) != value:
                    lost.append(f"{name}.{section}.{key}")
    if lost:
        why = f"The model is the connection {connection} of project.yaml. Set what you need there."
        package.leave(path, f"The settings {', '.join(lost)}", why)
    return assistant
