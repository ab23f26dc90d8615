"""`make bench`. Each public module here is a topic, whose `run_benchmark` yields `Measurement`s."""

from dataclasses import dataclass

# Growth of peak memory may exceed growth of the row count by this factor.
MEMORY_GROWTH_TOLERANCE = 1.1


@dataclass(frozen=True)
class Measurement:
    """One measured value, with the bounds of its target if it has one."""

    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def is_target_met(self):
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def __str__(self):
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        verdict = f"{'met' if self.is_target_met else 'MISSED'} ({target})" if target else ""
        return f"{self.name:<66} {self.value:>9.4g} {self.unit:<5} {verdict:<20} {self.note}"
