"""Compares the time model with published timings: `python benchmarks/timing_accuracy.py`.

Each record of timing_accuracy.json runs as a real kernel, dry, with the chip's ordinary figures.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import median

from timing_accuracy_kernels import Record, arguments, kernel

import npusim

MEDIAN_TARGET, WORST_TARGET, PAIR_GAP = 0.10, 0.25, 0.15

_PIPES = {"vec": "V", "mte2": "MTE2", "mte3": "MTE3", "scalar": "S"}
#: With more tiles than this, only the first and the last core run, unless all are asked for.
_MANY_TILES = 2000


@dataclass(frozen=True)
class Result:
    record: Record
    #: By the keys of the record's `measured_us`.
    estimated: dict[str, float]
    how: str

    def scored(self, key: str) -> bool:
        return key in self.record["measured_us"] and key not in self.record["out_of_model"]

    def measured(self, key: str) -> float:
        return self.record["measured_us"][key]

    def error(self, key: str) -> float:
        return self.estimated[key] / self.measured(key) - 1


def load_records() -> list[Record]:
    return json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))["records"]


def on_registers(record: Record) -> bool:
    return any(op["op"] == "vf" for op in record["tile_ops"])


def run(record: Record, all_cores: bool = False) -> Result:
    if any(op["op"] == "scalar_loop" for op in record["tile_ops"]):
        # Its 200 million scalar accesses would take an hour, and every tile costs the same.
        tile = record["tile_elements"]
        one, two = (_times(record | {"total_elements": tiles * tile}, False) for tiles in (1, 2))
        more = record["total_elements"] // tile - 1
        return Result(record, {key: one[key] + more * (two[key] - one[key]) for key in one}, "from 2 tiles")
    tiles = record["total_elements"] // max(1, record["tile_elements"])
    edges = not all_cores and record["cores"] > 2 and tiles > _MANY_TILES
    return Result(record, _times(record, edges), "edge cores" if edges else "")


def _times(record: Record, edge_cores_only: bool) -> dict[str, float]:
    soc = npusim.load_soc(record["soc"])
    options = npusim.Options(
        # One published kernel uses the reserved end of UB. The capacity has no part in the time.
        soc=soc.replace(clock_mhz=record["clock_mhz"], ub_capacity=soc.ub_physical),
        timing=True,
        warm_l2=record["cache"]["initial"] == "warm",
        edge_cores_only=edge_cores_only,
        record="none",
    )
    done = npusim.launch(kernel, *arguments(record), block_dim=record["cores"], options=options)
    return {"task": done.time_us} | {key: done.timeline.busy_us[pipe] for key, pipe in _PIPES.items()}


def run_all(all_cores: bool = False) -> list[Result]:
    return [run(record, all_cores) for record in load_records()]


def errors(results: list[Result], key: str = "task") -> list[float]:
    return [abs(result.error(key)) for result in results if result.scored(key)]


def pairs(results: list[Result], gap: float = PAIR_GAP) -> list[tuple[Result, Result, bool]]:
    """The records of one kind on one chip that are more than `gap` apart, and whether we order them rightly.

    Those without a task time are compared by the time of the vector pipe.
    """
    found = []
    for a, b in combinations(results, 2):
        key = "task" if "task" in a.record["measured_us"] else "vec"
        if (
            all(a.record[field] == b.record[field] for field in ("soc", "kind"))
            and a.scored(key)
            and b.scored(key)
        ):
            fast, slow = sorted((a, b), key=lambda result: result.measured(key))
            if slow.measured(key) > (1 + gap) * fast.measured(key):
                found.append((fast, slow, fast.estimated[key] < slow.estimated[key]))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all-cores", action="store_true", help="run every core of the large records too")
    results = run_all(parser.parse_args().all_cores)
    print(f"{'record':18}{'of':5}{'measured us':>12}{'estimated':>12}{'error':>8}")
    for result in results:
        key = "task" if "task" in result.record["measured_us"] else "vec"
        note = ", ".join(filter(None, (result.how, "" if result.scored(key) else "outside the model")))
        times = f"{result.measured(key):12.2f}{result.estimated[key]:12.2f}{result.error(key):+8.1%}"
        print(f"{result.record['id']:18}{key:5}{times}  {note}".rstrip())
    print(f"\n{'':23}{'values':>12}{'median':>12}{'worst':>8}")
    rows = {"task": errors(results)}
    for family in ("Ascend910B", "Ascend950"):
        rows[f"  on {family}"] = errors([result for result in results if family in result.record["soc"]])
    rows["  outside the model too"] = [
        abs(r.error("task")) for r in results if "task" in r.record["measured_us"]
    ]
    rows |= {f"{pipe} busy": errors(results, key) for key, pipe in _PIPES.items()}
    for name, values in rows.items():
        print(f"{name:23}{len(values):12}{median(values):12.1%}{max(values):8.1%}")
    print()
    for gap in (PAIR_GAP, 0.10):
        compared = pairs(results, gap)
        print(
            f"Pairs more than {gap:.0%} apart: {sum(right for *_, right in compared)} of {len(compared)} in order"
        )
        for fast, slow, right in compared:
            if not right:
                print(f"  wrong: {fast.record['id']} is faster than {slow.record['id']}")
    print(f"\n{'on registers':18}{'task':>12}{'V busy':>12}")
    for result in results:
        if on_registers(result.record):
            print(f"{result.record['id']:18}{result.error('task'):+12.1%}{result.error('vec'):+12.1%}")
    close = median(rows["task"]) <= MEDIAN_TARGET and max(rows["task"]) <= WORST_TARGET
    return 0 if close and all(right for *_, right in pairs(results)) else 1


if __name__ == "__main__":
    sys.exit(main())
