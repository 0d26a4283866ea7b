"""The words of an estimate: what bounds it, what would help, and how far to trust it."""

from collections.abc import Mapping, Sequence

from npusim.chips.soc import Soc
from npusim.findings.sites import show
from npusim.machine.ordering.pipes import MTE2, MTE3, NAMES, S, V
from npusim.timing.parameters import Parameters
from npusim.timing.progress import Progress, Total

_ROLES = ("The scalar pipe", "The vector pipe", "The load pipe (MTE2)", "The store pipe (MTE3)")
_TIMES = ("us", "ms", "s")
#: Below this busy share, even the busiest pipe spends much of its time waiting.
_WELL_FED = 0.8
#: With no more tiles than this, filling and draining the pipeline is a large part of a core's time.
_FEW_TILES = 4


def scaled(value: float, units: Sequence[str]) -> str:
    """Three digits and no exponent, in the largest unit that fits. Each unit is 1,000 of the one before."""
    value, power = float(f"{value:.3g}"), 0
    while value >= 1000 and power < len(units) - 1:
        value, power = value / 1000, power + 1
    return f"{value:,.0f} {units[power]}" if value >= 100 else f"{value:.3g} {units[power]}"


def caveat(figures: Parameters, family: str, left_out: int, complete: bool) -> str:
    text = (
        f"An estimate, not a measurement. Its error is {figures.median_error:g}% in the median and "
        f"{figures.worst_error:g}% at worst on the published {family} timings of simple kernels to which it "
        "was fitted; expect more on others. It does not see the kernel's scalar arithmetic, instruction-cache "
        "misses, or cores that contend for one address."
    )
    if left_out:
        text += f" The {left_out} blocks that did not run are taken to be like the first."
    return text if complete else f"{text} The kernel stopped early: this is the time of the part that ran."


def bandwidth(memory: str, moved: int, floor_us: float) -> str:
    size, time = scaled(moved, ("B", "kB", "MB", "GB", "TB")), scaled(floor_us, _TIMES)
    return (
        f"The cores together move {size} through {memory}, which takes {time} at its full "
        "rate. Only moving fewer bytes would help much: a narrower type, or fusing with a neighbouring operator."
    )


def launch(overhead_us: float, blocks: int, soc: Soc) -> str:
    advice = (
        "Fewer cores would start sooner." if blocks > 1 else "Only fusing it with another would help much."
    )
    if blocks > soc.vector_cores:
        advice = f"Launch at most {soc.vector_cores} blocks, and loop within each."
    short = "Each block is" if blocks > soc.vector_cores else "The kernel is"
    return f"{short} so short that starting it is the largest cost, {scaled(overhead_us, _TIMES)} in all. {advice}"


def pipe(
    progress: Progress,
    shares: Mapping[str, float],
    memory_share: float,
    blocks: int,
    soc: Soc,
    single: Sequence[str],
) -> tuple[str, str]:
    """The busiest pipe, and why. `memory_share` is how much of the chip's bandwidth is in use.

    `single` names the queues that have only one buffer.
    """
    name = max(shares, key=shares.__getitem__)
    index = NAMES.index(name)
    advice = _advice(progress, index, shares[name], single) or _costliest(progress, index)
    if blocks <= soc.vector_cores / 2 and memory_share < 0.5:
        advice += f" It runs on only {blocks} of {soc.vector_cores} cores."
    return (
        name,
        f"{_ROLES[index]} is busy {shares[name]:.0%} of the time. {advice}".strip(),
    )


def _advice(progress: Progress, index: int, share: float, single: Sequence[str]) -> str:
    lines = {
        f"{name} at {show(site)}": total
        for (pipe, name, site), total in sorted(progress.totals.items(), key=lambda item: item[1].cycles)
        if pipe == index and site
    }
    totals = [total for (pipe, _, _), total in progress.totals.items() if pipe == index]
    overall = Total(*map(sum, zip(*totals, strict=True)))
    if progress.meeting > progress.player.end / 3:
        waited = progress.meeting / progress.player.end
        return (
            f"The core spends {waited:.0%} of it in SyncAll: meet less often, or share the work more evenly."
        )
    if index == S:
        return "Larger tiles need fewer calls, and one vector instruction can replace a loop of GetValue and SetValue."
    if overall.startup > overall.cycles / 2:
        place, worst = max(lines.items(), key=lambda item: item[1].startup)
        lost = f"{overall.startup / overall.cycles:.0%} of that goes to starting short instructions"
        if index == V and worst.basic_calls > 100 * worst.calls:
            each = worst.basic_calls // worst.calls
            return f"{lost}: {place} takes {each} of them a call. With more scratch it would make fewer, longer passes."
        return f"{lost}, most of all {place}. Give each call more elements."
    if share < _WELL_FED:
        return _overlap(progress, single)
    if overall.conflict > overall.cycles / 4:
        place = max(lines, key=lambda line: lines[line].conflict)
        return (
            f"UB bank conflicts take {overall.conflict / overall.cycles:.0%} of that, most of all in {place}. "
            "Two sources avoid them when they lie an odd multiple of 256 B apart, and a dst with an odd block stride."
        )
    if index != V and overall.cycles < progress.player.busy[index] / 2:
        return (
            "Most of that is the memory's latency: longer copies, or more buffers in flight, would hide it."
        )
    return ""


def _overlap(progress: Progress, single: Sequence[str]) -> str:
    """Why the pipes do not work at the same time. It advises only what the kernel lacks."""
    copies = [total.calls for (pipe, _, _), total in progress.totals.items() if pipe in (MTE2, MTE3)]
    tiles, remedies = max(copies, default=0), []
    if single:
        names = ", ".join(f"'{name}'" for name in single[:4]) + ", ..." * (len(single) > 4)
        remedies.append(f"two buffers in place of one for {names}")
    if 0 < tiles <= _FEW_TILES:
        remedies.append(f"more tiles a core (it has {tiles})")
    if not remedies:
        return "The pipes wait for one another; the timeline shows what each wait is for."
    return f"The pipes wait for one another. They would overlap better with {', and '.join(remedies)}."


def _costliest(progress: Progress, index: int) -> str:
    lines = [
        (total.cycles, name, show(site))
        for (p, name, site), total in progress.totals.items()
        if p == index and site
    ]
    return "Its costliest call is {1} at {2}.".format(*max(lines)) if lines else ""
