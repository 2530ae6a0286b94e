"""Which released facts no longer hold. A fact is `KEY`, `KEY = VALUE`, or a bound: `KEY >= N` or `KEY <= N`."""

import re


def parse(text):
    """Maps each key to its relation and its value, which are empty for a key alone."""
    lines = [re.fullmatch(r"(.*?)(?: ([<>]?=) (.*))?", line) for line in text.splitlines() if line]
    return {line[1]: (line[2] or "", line[3] or "") for line in lines}


def holds(relation, released, today):
    if relation == ">=":
        return int(today) >= int(released)
    if relation == "<=":
        return int(today) <= int(released)
    return today == released


def is_still_reached(key, today):
    """A declaration may move to a header that its old one includes."""
    if not key.startswith("declares "):
        return False
    _, header, name = key.split()
    included = [other.split()[2] for other in today if other.startswith(f"includes {header} ")]
    return any(f"declares {other} {name}" in today for other in included)


def misplaced_fields(released, today):
    """An old program leaves any bytes in a struct's padding, so a new field may not lie there."""
    for key, (_, value) in today.items():
        if not key.startswith("field ") or key in released:
            continue
        struct = key.removeprefix("field ").partition(".")[0]
        _, old_size = released.get(f"size {struct}", ("", "0"))
        offset = int(value.rpartition(" at ")[2])
        if offset < int(old_size):
            yield f"{key}: is new at {offset}, inside the released {old_size} bytes"


def breaks(released_text, today_text):
    released = parse(released_text)
    today = parse(today_text)
    found = []
    for key, (relation, value) in released.items():
        if key not in today:
            if not is_still_reached(key, today):
                found.append(f"{key}: is gone")
        elif not holds(relation, value, today[key][1]):
            found.append(f"{key}: was {value}, is {today[key][1]}")
    return [*found, *misplaced_fields(released, today)]
