"""The trace against the rules of "Trace Event Format" (nduca and dsinclair, Google, October 2016).

The rule that the events of a thread nest is as Perfetto's "Visualizing external trace formats" states it.
"""

import json
from collections import defaultdict

import pytest

import npusim

#: The format's five kinds of metadata event, each with the argument that it needs.
METADATA = {
    "process_name": ("name", str),
    "process_labels": ("labels", str),
    "process_sort_index": ("sort_index", int),
    "thread_name": ("name", str),
    "thread_sort_index": ("sort_index", int),
}
LONG = {"per_core": 8000, "per_tile": 8, "block_dim": 1}
RUNS = {
    "one kernel": lambda twice: [npusim.run_operator("atan_grad", shape=(300_007,), timing=True)],
    "a chain and a kernel": lambda twice: [
        npusim.run_operator(op, timing=True) for op in ("std_mean", twice)
    ],
    "a fault": lambda twice: [npusim.run_operator(twice, attrs={"bug": "overread"}, timing=True)],
    "cut short": lambda twice: [npusim.run_operator(twice, shape=(8000,), overrides=LONG, timing=True)],
}


@pytest.mark.parametrize("case", RUNS)
def test_a_trace_follows_the_format(case, twice, tmp_path):
    runs = RUNS[case](twice)
    npusim.save_trace(runs, tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    assert trace["displayTimeUnit"] in ("ms", "ns")
    threads, names = defaultdict(list), {}
    for event in trace["traceEvents"]:
        assert [type(event[key]) for key in ("name", "pid", "tid", "args")] == [str, int, int, dict]
        thread = event["pid"], event["tid"]
        if event["ph"] == "M":
            argument, kind = METADATA[event["name"]]
            assert type(event["args"][argument]) is kind
            if event["name"] == "thread_name":
                names[event["args"]["name"]] = thread
        else:
            assert event["ph"] == "X" and type(event["cat"]) is str
            assert event["ts"] >= 0 and event["dur"] >= 0
            start = round(event["ts"] * 1000)  # viewers count nanoseconds
            threads[thread].append((start, start + round(event["dur"] * 1000)))
    assert set(threads) == set(names.values())
    for events in threads.values():
        open_until = []
        for start, end in sorted(events, key=lambda event: (event[0], -event[1])):
            open_until = [until for until in open_until if until > start]
            assert all(end <= until for until in open_until)
            open_until.append(end)
    microseconds = sum(run.time_us for run in runs)
    assert max(end for _, end in threads[names["task"]]) / 1000 == pytest.approx(microseconds, abs=0.001)
