"""What the time model is told of a vector function: its instructions, counted loop by loop."""

from collections import Counter

from npusim.ascendc.regbase.engine.trace import Trace
from npusim.findings.sites import Site
from npusim.machine.instruction import Cost


def cost_of(trace: Trace) -> Cost:
    """A trace has no loops, so one is taken to end where a line that has run before is followed by a new one."""
    loops: list[Counter[Cost]] = [Counter()]
    seen: set[Site] = set()
    repeating, site = False, None
    for step in trace.steps:
        if step.site is not site:
            site = step.site
            if repeating and site not in seen:
                loops.append(Counter())
            repeating = site in seen
            seen.add(site)
        if cost := step.operation.cost:
            loops[-1][cost] += 1
    return Cost(
        "vector_function", steps=tuple((Cost("loop", steps=tuple(loop.items())), 1) for loop in loops)
    )
