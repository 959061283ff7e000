"""The mark of objects that can be saved."""

from typing import ClassVar


class State:
    """Marks a class whose objects `streamkit.save` may store as part of a learner.

    Their attributes must be arrays, numbers, text, containers, NumPy generators or other `State`.
    A nested class `Form` may declare their types and shapes, which saving and loading check.
    """

    state_version: ClassVar[int] = 1
    """Saved with each object. A class method `upgrade_state` may convert older states."""

    def forget_rows(self) -> None:
        """Anonymise: swap the input rows that it holds for made-up ones. Its parts do so too."""
        _forget_rows_in(vars(self), {id(self)})


def _forget_rows_in(parts: object, seen: set[int]) -> None:
    parts = list(parts.values()) if isinstance(parts, dict) else parts
    for part in parts if isinstance(parts, list | tuple) else ():
        if id(part) not in seen:
            seen.add(id(part))
            forget = getattr(type(part), "forget_rows", State.forget_rows)
            if forget is not State.forget_rows:
                forget(part)
            else:
                _forget_rows_in(vars(part) if isinstance(part, State) else part, seen)
