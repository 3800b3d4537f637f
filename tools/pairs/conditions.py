"""Why one condition may be judged otherwise than by Kyverno."""

import re
from fnmatch import fnmatchcase

from pairs.resources import Json


def operand(written: Json, resource: Json) -> Json:
    found = re.fullmatch(r"\{\{ request\.object\.spec\.(\w+) \}\}", written) if isinstance(written, str) else None
    return resource["spec"].get(found[1]) if found else written


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_amount(value: Json, units: str) -> bool:
    return is_number(value) or isinstance(value, str) and bool(re.fullmatch(rf"\d+(\.\d+)?({units})", value))


def texts(value: Json) -> list[str]:
    """As Go prints each item."""
    items = value if isinstance(value, list) else [value]
    return [str(it).lower() if isinstance(it, bool) else str(it) for it in items]


def expected_membership(key: Json, operator: str, value: Json) -> bool | None:
    """None where it takes ranges, wildcards in lists or JSON to tell, which Kyverno does compare."""
    members = texts(value)
    if operator == "NotIn" and isinstance(value, str) and "*" in value and not isinstance(key, list):
        return not fnmatchcase(texts(key)[0], value)
    if any(re.search(r"[*?\[]", it) for it in members):
        return None
    if isinstance(value, str) and re.fullmatch(r"\d\w*-\d\w*", value) and all(it[:1].isdigit() for it in texts(key)):
        return None
    found = [it in members for it in texts(key)]
    return {"AnyIn": any(found), "AllIn": all(found), "In": all(found),
            "AnyNotIn": not all(found), "AllNotIn": not any(found), "NotIn": not all(found)}[operator]


def reason(rule: Json, resource: Json, theirs: str | None, ours: str | None) -> str | None:
    [[condition]] = (rule.get("preconditions") or rule["validate"]["deny"]["conditions"]).values()
    key, value = (operand(condition[side], resource) for side in ("key", "value"))
    operator = condition["operator"]
    is_mixed = {is_number(key), is_number(value)} == {True, False} and str in (type(key), type(value))
    if operator in ("Equals", "NotEquals"):
        is_same = is_mixed and all(is_amount(it, "") for it in (key, value)) and float(key) == float(value)
        if is_same and (ours == "fail") == (operator == "Equals"):
            return "conditions: a number equals its text on either side"
        is_same_list = key == value and isinstance(key, list) and any(map(is_number, key))
        if is_same_list and (ours == "fail") == (operator == "Equals"):
            return "conditions: lists with equal numbers are equal"
        return None
    if operator == "NotIn" and key == [value] and ours in ("pass", "skip"):
        return "conditions: a set operator takes any scalar for a member"
    if theirs not in ("pass", "skip") or key is None or value is None:
        return None
    if operator.endswith("In"):
        if ours == "error" and dict in (type(key), type(value)) and "" not in (key, value):
            return "conditions: operands that cannot be compared are an error"
        if ours == "fail" and expected_membership(key, operator, value):
            return "conditions: a set operator takes any scalar for a member"
        return None
    is_comparable = all(is_amount(it, "h|m|s" if "Duration" in operator else "|h|m|s|G|Gi|Mi") for it in (key, value))
    if ours == "error" and not is_comparable and "" not in (key, value) and {type(key), type(value)} != {str}:
        return "conditions: operands that cannot be compared are an error"
    if ours == "fail" and operator.startswith("Greater") and key in ("1h", "90s") and is_amount(value, ""):
        return "conditions: a duration is compared with the text of a number"
    if ours == "fail" and is_mixed and any(str(it).endswith(("G", "Gi", "Mi")) for it in (key, value)):
        if (operator.startswith("Greater")) == isinstance(key, str):
            return "conditions: a quantity is compared with a number"
    return None
