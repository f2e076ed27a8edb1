"""Changes to nested settings, for the examples of every key."""

from typing import NamedTuple


class Refused(NamedTuple):
    value: object


def changed(base, changes):
    """Return the settings with changes that are given by their dotted paths. None removes a key."""
    if isinstance(base, list):
        return list(changed({str(at): own for at, own in enumerate(base)}, changes).values())
    for path, value in changes.items():
        key, _, rest = path.partition(".")
        inner = changed(base.get(key, {}), {rest: value}) if rest else value
        base = {name: own for name, own in (base | {key: inner}).items() if own is not None}
    return base
