"""A river model for each key of a stream."""

import collections
import logging
from collections.abc import Hashable, Mapping
from typing import Annotated, Any

from river import base

from streamkit.errors import InputError
from streamkit.models.fleet import MAX_KEYS
from streamkit.state.parameters import Configurable, Range


class PerKey(Configurable, base.Wrapper, base.Estimator):  # type: ignore[type-arg]
    """Gives each key a clone of a learner or a pipeline, which sees its rows without the key.

    Attributes
    ----------
    models
        Each key's model, the one that is idle longest first.

    Examples
    --------
    >>> from streamkit_plugins import Gaussian
    >>> model = PerKey(Gaussian(), by="host")
    >>> for step in range(300):
    ...     model.learn_one({"host": "busy", "load": 90 + step % 5})
    ...     model.learn_one({"host": "idle", "load": 5 + step % 5})
    >>> [model.is_alert({"host": host, "load": 92}) for host in ("busy", "idle")]
    [False, True]
    """

    model: Annotated[base.Base, "Any river estimator or pipeline."]
    by: Annotated[Any, "The name of the key in each row."]
    max_keys: Annotated[int, Range(1), "Past this many, the one idle longest is dropped."] = (
        MAX_KEYS
    )

    def __post_init__(self) -> None:
        self.models: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()
        self._blank = self.model.clone()

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    def learn_one(self, x: Mapping[Any, Any], **options: Any) -> None:
        key, row = self._split(x)
        model: Any = self.models[key] if key in self.models else self.model.clone()
        model.learn_one(row, **options)
        self.models[key] = model
        self.models.move_to_end(key)
        if len(self.models) > self.max_keys:
            idle, _ = self.models.popitem(last=False)
            logging.getLogger("streamkit").warning(
                f"Dropped the model of {idle!r:.60}, which was idle longest."
            )

    def predict_one(self, x: Mapping[Any, Any], **options: Any) -> Any:
        return self._ask("predict_one", x, options)

    def score_one(self, x: Mapping[Any, Any], **options: Any) -> Any:
        return self._ask("score_one", x, options)

    def is_alert(self, x: Mapping[Any, Any], **options: Any) -> bool:
        """Whether the score is above the threshold of the key's own detector."""
        model = self.models.get(self._split(x)[0], self._blank)
        last = model[-1] if hasattr(model, "steps") and isinstance(model.steps, Mapping) else model
        score = self.score_one(x, **options)
        return bool(last.classify(score) if hasattr(last, "classify") else score > last.threshold)

    def _ask(self, question: str, x: Mapping[Any, Any], options: Mapping[str, Any]) -> Any:
        key, row = self._split(x)
        return getattr(self.models.get(key, self._blank), question)(row, **options)

    def _split(self, x: Mapping[Any, Any]) -> tuple[Hashable, dict[Any, Any]]:
        if self.by not in (row := dict(x)):
            raise InputError(f"the row lacks its key, {self.by!r}")
        key = row.pop(self.by)
        return None if key != key else key, row  # Each NaN would be a new key.
