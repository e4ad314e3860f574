"""A DMN file's elements, by name and by reference."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from workbench.core.importing.dmn.elements import Element
from workbench.core.importing.dmn.kinds import Kinds

_NAMED = ("inputData", "decision", "businessKnowledgeModel", "decisionService")


def name_of(element: Element) -> str:
    variable = element.first("variable")
    return element.name or (variable.name if variable else "") or element.get("id")


class Model:
    def __init__(self, file: str, root: Element) -> None:
        self.file = file
        self.path = PurePosixPath(file.replace("\\", "/"))
        self.root = root
        self.kinds = Kinds(root)
        self.imports: dict[str, Model] = {}
        self.elements = root.all(*_NAMED)
        self.by_id = {each.get("id"): each for each in self.elements}
        self.by_name = {v.name: each for each in self.elements for v in each.all("variable")}
        self.by_name |= {name_of(each): each for each in reversed(self.elements)}
        self.is_camunda = any("camunda" in value.lower() for value in root.attributes.values())
        if language := root.get("expressionLanguage"):
            for each in root.walk():
                each.attributes.setdefault("expressionLanguage", language)
        parts = ("itemComponent", "output", "column", "variable")
        self.fields = {each.name for each in root.walk() if each.tag in parts and each.name}

    @property
    def has_free_names(self) -> bool:
        """Camunda's expressions read a process's variables, which the model does not declare."""
        return self.is_camunda or not self.root.first("inputData")

    def link(self, models: Sequence["Model"]) -> list[Element]:
        """Finds the models that this one imports, the nearest first. Gives the imports it lacks."""
        lacking = []
        nearest = sorted(models, key=lambda other: other.path.parent != self.path.parent)
        for each in self.root.all("import"):
            others = (m for m in nearest if m.root.get("namespace") == each.get("namespace"))
            if other := next((m for m in others if m is not self), None):
                self.imports[each.name] = other
                self.kinds.imported[each.name] = other.kinds
                self.fields |= other.fields | other.by_name.keys()
            else:
                lacking.append(each)
        return lacking

    def referred(self, holder: Element, *tags: str) -> list[tuple["Model", Element]]:
        found = []
        for link in (each for each in holder.walk() if each.tag in tags):
            namespace, _, identity = link.get("href").rpartition("#")
            for model in (self, *self.imports.values()):
                is_meant = namespace in ("", model.root.get("namespace"))
                if is_meant and identity in model.by_id:
                    found.append((model, model.by_id[identity]))
                    break
        return found
