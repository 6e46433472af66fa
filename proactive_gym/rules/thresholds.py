"""When a user derails or quits (Eq. 10). Plain Python, for the kernels, NumPy and Python users."""

from typing import Any

COOPERATION, QUITTING = 0.5, 0.4  # Qc and Qq, at a tolerance of 1.


def falls_to(satisfaction: Any, threshold: float, tolerance: Any) -> Any:
    return satisfaction <= threshold / tolerance
