"""The result of one evaluation."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Score:
    """Measures on the part of a test that the model covers.

    Attributes:
        used, total, unit: How much of the test was scored, such as 340 of 353 pairs.
        details: The protocol's settings, baselines and breakdowns. JSON values.
    """

    measures: dict[str, float]
    used: float
    total: float
    unit: str
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def coverage(self) -> float:
        return self.used / self.total

    def __getitem__(self, measure: str) -> float:
        return self.measures[measure]
