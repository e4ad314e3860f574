"""`in` and `between`, spelt out as the comparisons that they stand for."""

from workbench.core.language.terms import NULL, Term, binary, branch, has_difference

# No name can hold a backtick, so this one hides no key.
SUBJECT = Term("path", ("`",))


def equal_to(value: Term) -> Term:
    """Or a member of it, if it is a list."""
    return branch("member", None, (SUBJECT, value))


def value_of(test: Term) -> Term | None:
    return test.parts[1] if test.kind == "member" else None


def within(low: Term, from_low: bool, high: Term, to_high: bool) -> Term:
    above = binary(">=" if from_low else ">", SUBJECT, low)
    return branch("both", None, (above, binary("<=" if to_high else "<", SUBJECT, high)))


def passes(subject: Term, test: Term) -> Term:
    """A subject that takes work is worked out once, however many tests there are."""
    if subject.kind == "path":
        return _about(subject, subject, test)
    entries = (subject, _about(SUBJECT, subject, test))
    return branch("field", ("passes",), (branch("record", ("`", "passes"), entries),))


def _about(name: Term, subject: Term, test: Term) -> Term:
    if test.kind in ("both", "either"):
        return branch(test.kind, None, (_about(name, subject, part) for part in test.parts))
    value = test.parts[1]
    if test.kind == "member":
        if value.kind == "items" and any(_is_special(subject, item) for item in value.parts):
            return branch("either", None, (_relating("=", name, subject, v) for v in value.parts))
        if value.kind == "constant" or _is_special(subject, value):
            return _relating("=", name, subject, value)
        return branch("member", None, (name, value))
    return _relating(test.detail, name, subject, value)


def _is_special(subject: Term, value: Term) -> bool:
    """Null, a duration and a time of day have an `=` of their own."""
    if value.kind == "items":
        return False
    return value == NULL or binary("=", subject, value).kind == "timed"


def _relating(symbol: str, name: Term, subject: Term, value: Term) -> Term:
    """The comparison is of the kind that it would be with the subject written out."""
    whole = binary(symbol, subject, value)
    may_be_text = value.kind != "constant" or type(value.detail) is str
    kind = "timed" if may_be_text and has_difference(whole) else whole.kind
    return branch(kind, symbol, (name, value))
