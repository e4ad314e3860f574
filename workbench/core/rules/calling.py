"""Calling an action, with the checks that hold whoever answers the call."""

from datetime import tzinfo
from decimal import localcontext

from msgspec.structs import replace

from workbench.core.faults import BadValue
from workbench.core.language.keys import read
from workbench.core.language.values import Context
from workbench.core.model.definitions import Action
from workbench.core.model.effects import CannotRun, Effects
from workbench.core.model.fields import conform
from workbench.core.model.input_schemas import conform_to_schema
from workbench.core.model.observation import Call, How


def call_action(
    action: Action, inputs: Context, effects: Effects, zone: tzinfo, warnings: list[str]
) -> Call:
    """Inputs that break their declarations never reach the action."""
    if faults := input_faults(action, inputs, zone):
        return Call(action.name, inputs, None, "; ".join(faults), action.tier, How.BLOCKED)
    with localcontext():  # a plug-in may change it, and compiled rules compute in it
        call = effects.call(action, inputs)
    return check_outputs(action, call, zone, warnings)


def input_faults(action: Action, inputs: Context, zone: tzinfo) -> list[str]:
    """Converts the inputs in place where they need it, and says what is wrong with them."""
    if action.input_schema is None:
        return conform(inputs, action.inputs, zone)
    try:
        return conform_to_schema(inputs, action.input_schema, action.inputs, zone)
    except BadValue as fault:
        raise CannotRun(f"{action.file} cannot check a call, since {fault}") from None


def check_outputs(action: Action, call: Call, zone: tzinfo, warnings: list[str]) -> Call:
    if call.how is How.STUBBED and action.outputs:
        warnings.append(
            f"{action.name} has no mock, so it gave no {', '.join(action.outputs)}. "
            f"Add one: {{action: {action.name}, outputs: {{...}}}}"
        )
    elif call.error is None and call.outputs is not None and action.outputs:
        outputs = dict(call.outputs)
        warnings += output_faults(action, outputs, zone)
        call = replace(call, outputs=outputs)
    return call


def output_faults(action: Action, outputs: Context, zone: tzinfo) -> list[str]:
    """Converts the declared outputs in place, and says which are missing or wrong."""
    missing = [key for key in action.outputs if read(outputs, key) is None]
    present = {key: field for key, field in action.outputs.items() if key not in missing}
    return [
        *(f"{action.name} declares the output {key}, but did not give it." for key in missing),
        *(
            f"In the outputs of {action.name}: {fault}."
            for fault in conform(outputs, present, zone)
        ),
    ]
