"""A core's data cache, through which the scalar pipe reaches GM. Copies go past it."""

from npusim.findings.reporter import Reporter
from npusim.findings.sites import show
from npusim.machine.memory.allocations import Allocation
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.ranges import RangeMap
from npusim.machine.ordering.history import Stamp

CACHE_LINE = 64


class DataCache:
    def __init__(self) -> None:
        #: The scalar stores that have not been written back.
        self.stores: dict[Allocation, RangeMap[Stamp]] = {}

    def store(self, operand: GmOperand, stamp: Stamp) -> None:
        if operand.allocation not in self.stores:
            self.stores[operand.allocation] = RangeMap()
        self.stores[operand.allocation].assign(operand.span[0], operand.span[1], stamp)

    def check_copy(self, core: Reporter, operand: GmOperand) -> None:
        """Report a copy of bytes that a scalar store has yet to write back."""
        stores = self.stores.get(operand.holder)
        for start, end, (_, _, site) in stores.within(operand.span) if stores else ():
            core.report(
                "race",
                f"{operand.what} {'writes' if operand.writing else 'reads'} {operand.describe(start, end)}, "
                f"but a SetValue to them ({show(site)}) is still in the data cache\n"
                "call DataCacheCleanAndInvalid between the two",
                other=site,
            )
            return

    def clean_line(self, allocation: Allocation, address: int) -> None:
        if stores := self.stores.get(allocation):
            line = address - address % CACHE_LINE
            stores.assign(line, line + CACHE_LINE, None)

    def clean_all(self) -> None:
        self.stores.clear()
