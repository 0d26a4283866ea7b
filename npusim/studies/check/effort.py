"""What a case costs, and how much of that each round of a search may spend.

Work is counted from what a case does and never from the clock, so a search repeats exactly. A unit is about
a millisecond.
"""

from dataclasses import dataclass

PER_CASE, PER_CORE, PER_INSTRUCTION, PER_ELEMENT, PER_PLAN, PER_LINE = 0.8, 0.9, 0.05, 0.00007, 0.2, 0.0005
#: In elements of inputs and outputs together: where data costs next to nothing, and the most that gets data.
SMALL, MOST_DATA = 50_000, 20_000_000


def launch_work(cores: int, instructions: int, with_data: bool) -> float:
    return (1.4 if with_data else 1) * (PER_CORE * cores + PER_INSTRUCTION * instructions)


@dataclass(frozen=True)
class Effort:
    scale: float
    #: For each target, as a pair of chip and dtype is called.
    scouting: float
    full_runs: float
    #: For all faults together.
    shrinking: float

    @classmethod
    def of(cls, scale: float, targets: int) -> "Effort":
        """The targets share one total, but each gets at most a quarter of it and at least a twelfth."""
        share = scale / min(max(targets, 4), 12)
        return cls(scale, 5000 * share, 9000 * share, 6000 * max(1, scale))
