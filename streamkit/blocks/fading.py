"""What `horizon` means for a learner whose weights fade."""

import math


def fading(horizon: int | None, n_rows: int) -> float:
    """The share of its weight that the past keeps while `n_rows` arrive.

    In a long stream the weights then sum to `horizon`, and halve every 0.69 horizons.
    """
    return 1.0 if horizon is None else math.exp(-n_rows / horizon)
