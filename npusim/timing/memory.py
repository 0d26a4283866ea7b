"""The cycles of a copy, which loads hit L2, and the least time that all the traffic needs."""

from collections import Counter
from collections.abc import Sequence

from npusim.chips.soc import Soc
from npusim.machine.memory.gm import Allocation, GmOperand
from npusim.timing.parameters import Parameters
from npusim.timing.steps import Work

HIT, MISS, STORE = range(3)

#: Bytes, by tensor and by HIT, MISS or STORE.
Traffic = Counter[tuple[Allocation, int]]

_REMEMBERED_LOADS = 8192


class Memory:
    """HBM and L2, shared evenly by the `cores` that run at once."""

    def __init__(
        self, soc: Soc, figures: Parameters, cores: int, allocations: Sequence[Allocation], warm: bool
    ) -> None:
        self.figures = figures
        self.cores = cores
        self.l2_size = soc.l2_size
        self.warm = warm and sum(allocation.size for allocation in allocations) <= soc.l2_size
        #: Of the whole chip, in bytes a cycle.
        self.hbm_rate = figures.hbm_tb_s * 1e6 / soc.clock_mhz
        self.l2_rate = figures.l2_tb_s * 1e6 / soc.clock_mhz

    def charged(self, operand: GmOperand) -> int:
        """A copy's bytes, and a line more for each burst if the bursts straddle lines."""
        line, length = self.figures.line_bytes, operand.length
        straddles = operand.bursts > 1 and length and operand.pitch % min(length, line)
        return operand.bursts * (length + line if straddles else length)

    def work(self, operand: GmOperand, route: int) -> Work:
        figures = self.figures
        own, shared, latency, where = (
            (figures.load_bytes_per_cycle, self.l2_rate, figures.l2_latency, "from L2"),
            (figures.load_bytes_per_cycle, self.hbm_rate, figures.hbm_latency, "from HBM"),
            (figures.store_bytes_per_cycle, self.l2_rate, figures.store_latency, "to L2"),
        )[route]
        size, charged = operand.bursts * operand.length, self.charged(operand)
        moving = charged / min(own, shared / self.cores)
        cycles = max(figures.least_copy, moving)
        detail = f"{size} B {where}" + (f", in {operand.bursts} unaligned bursts" if charged > size else "")
        return Work(cycles, latency, startup=cycles - moving, detail=detail)

    def floor(self, traffic: Traffic) -> tuple[float, str, int]:
        """The least cycles in which the chip moves `traffic`, the memory that sets them, and its bytes."""
        by_route, touched = [0, 0, 0], Counter[Allocation]()
        for (allocation, route), size in traffic.items():
            by_route[route] += size
            if not allocation.bypasses_l2:
                touched[allocation] += size
        footprint = sum(min(size, allocation.size) for allocation, size in touched.items())
        hbm = by_route[MISS] + min(max(0, footprint - self.l2_size), by_route[STORE])
        return max((hbm / self.hbm_rate, "HBM", hbm), (sum(by_route) / self.l2_rate, "L2", sum(by_route)))


class CoreTraffic:
    """What one core has moved. The other cores are taken to fill L2 at the same pace."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.bytes: Traffic = Counter()
        #: The bytes that this core has passed through L2, and how many of them L2 still holds.
        self._clock = 0
        self._window = memory.l2_size // memory.cores
        #: The clock at recent loads.
        self._loads: dict[tuple[Allocation, int, int], int] = {}
        #: For each tensor, the latest stretch that was read from end to end: [start, end, the clock at each].
        self._sweeps: dict[Allocation, list[int]] = {}

    def route(self, operand: GmOperand) -> int:
        """Count a copy, and say which way it goes."""
        allocation, memory = operand.holder, self.memory
        if operand.writing:
            route = STORE
        elif allocation.bypasses_l2:
            route = MISS
        elif memory.warm or (allocation.role == "workspace" and allocation.size <= memory.l2_size):
            route = HIT
        else:
            route = HIT if self._clock - self._last_read(operand) <= self._window else MISS
        size = operand.length if operand.bursts == 1 else memory.charged(operand)
        self.bytes[allocation, route] += size
        if not allocation.bypasses_l2:
            self._clock += size
        return route

    def _last_read(self, operand: GmOperand) -> float:
        """The clock when these bytes were last loaded, as far as that is remembered."""
        allocation, start, now = operand.holder, operand.address, self._clock
        key = (allocation, start, operand.reach)
        last: float = self._loads.get(key, -float("inf"))
        if len(self._loads) >= _REMEMBERED_LOADS:
            self._loads.clear()
        self._loads[key] = now
        if operand.bursts == 1:
            end, sweep = start + operand.length, self._sweeps.get(allocation)
            if sweep and sweep[0] <= start < end <= sweep[1]:
                low, high, first, latest = sweep
                last = max(last, first + (latest - first) * (start - low) / (high - low))
            elif sweep and sweep[0] <= start <= sweep[1]:
                sweep[1], sweep[3] = max(end, sweep[1]), now + operand.length
            else:
                self._sweeps[allocation] = [start, end, now, now + operand.length]
        return last
