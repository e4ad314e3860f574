"""The check of declared outputs as Python source. It passes only what is usual, and right."""

from workbench.core.language.values import ValueType
from workbench.core.model.fields import Field, Fields
from workbench.core.rules.compiler.inputs import bare
from workbench.core.rules.compiler.source import Source
from workbench.core.rules.program import check_outputs

_CLASSES = {
    ValueType.NUMBER: "Decimal",
    ValueType.STRING: "str",
    ValueType.BOOLEAN: "bool",
    ValueType.DATE: "date",
    ValueType.LIST: "list",
    ValueType.OBJECT: "dict",
}


def write_output_check(source: Source, outputs: Fields) -> None:
    """Any output that needs converting, or is wrong, sends them all to `check_outputs`."""
    if not outputs:
        return
    tests = [_usual(source, key, field) for key, field in outputs.items()]
    check = f"{source.name(check_outputs)}(run, {source.name(outputs)})"
    source.emit(f"if not ({' and '.join(tests)}): {check}" if all(tests) else check)


def _usual(source: Source, key: str, field: Field) -> str:
    """The test that the output is right as it stands, if there is a short one."""
    name, plain = source.name, Field(field.type)
    if "." in key or field.type not in _CLASSES:
        return ""
    tests = [f"type(n := context.get({name(key)})) is {_CLASSES[field.type]}"]
    if field.type is ValueType.NUMBER and bare(field, min=None, max=None) == plain:
        ends = (field.min, ">="), (field.max, "<=")
        tests += (f"n {symbol} {name(end)}" for end, symbol in ends if end is not None)
    elif field.type is ValueType.STRING and field.values and bare(field, values=None) == plain:
        tests.append(f"n in {name(frozenset(v for v in field.values if type(v) is str))}")
    elif bare(field) != plain:
        return ""
    return f"({' and '.join(tests)}{'' if field.required else ' or n is None'})"
