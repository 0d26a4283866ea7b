"""`npusim tune`: rank tilings by estimated time."""

import argparse
import dataclasses
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from npusim.cli import flags, output
from npusim.cli.main import FAILED, PASSED
from npusim.host.inputs.request import InputRequest, Inputs, make_inputs
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.host.spec import each
from npusim.machine.options import Options
from npusim.report.table import aligned
from npusim.studies.tune import Candidate, Ranking, tune

#: With more elements than this in the inputs, the runs are dry unless --values is given.
_MOST_VALUES = 2**22
_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, "op", "--soc", "--shape", "--dtype", "--range", "--seed", "--attr")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="FIELD=V1,V2",
        help="try these values of a tiling field (default: the operator's tilings for fewer cores and less UB)",
    )
    values = parser.add_mutually_exclusive_group()
    values.add_argument("--dry", action="store_true", help="compute no values (default above 2^22 elements)")
    values.add_argument("--values", action="store_true", help="compute and compare the results at any size")
    flags.add(parser, "--edge-cores-only", "--warm-l2", "--budget", *flags.OPTION_FLAGS)
    flags.add(parser, "--jobs", "--scheduler", "--json")


def main(args: argparse.Namespace) -> int:
    options = flags.settings(args, overrides={})
    vary: dict[str, list[Any]] = {}
    for given in args.set:
        for name, texts in flags.pairs("--set", [given]).items():
            vary.setdefault(name, []).extend(flags.literal(text) for text in texts.split(",") if text.strip())
    with output.quiet_for_json(args.json), output.progress("tilings") as progress:
        operator = load_operator(args.op)
        made = _inputs(operator, args, options)
        ranking = tune(
            operator,
            *(made.tensors.get(item.name) for item in operator.inputs),
            attrs=made.attrs,
            vary=vary,
            jobs=args.jobs,
            scheduler=args.scheduler,
            progress=progress,
            options=options,
        )
    if args.json:
        output.print_json(ranking.to_dict())
    else:
        output.show(_lines(ranking, made))
    return PASSED if ranking.ok else FAILED


def _inputs(operator: OperatorBase, args: argparse.Namespace, options: Options) -> Inputs:
    names = operator.input_names
    attrs = flags.literals("--attr", args.attr)
    request = InputRequest(
        shapes=flags.by_input("--shape", args.shape, names, flags.shapes),
        dtypes=flags.by_input("--dtype", args.dtype, names, str),
        ranges=flags.by_input("--range", args.range, names, flags.value_range),
        attrs=attrs,
        seed=args.seed,
        dry=True,
    )
    made = make_inputs(operator, request, options)
    elements = sum(tensor.size for value in made.tensors.values() for tensor in each(value))
    if args.dry or (elements > _MOST_VALUES and not args.values):
        return made
    return make_inputs(operator, dataclasses.replace(request, dry=False), options)


def _lines(ranking: Ranking, made: Inputs) -> Iterator[Text | str]:
    tensors = ", ".join(
        f"{name} {tensor.dtype}{list(tensor.shape)}"
        for name, value in made.tensors.items()
        for tensor in each(value)
    )
    yield f"{ranking.operator} on {ranking.soc}: {tensors}\n"
    if ranking.candidates:
        best = ranking.candidates[0]
        rows = [("rank", "estimate", "slower", "bound by", "candidate", "tiling")]
        rows += [_row(candidate, ranking) for candidate in ranking.candidates]
        yield from aligned(rows, right=range(3))
        yield ""
        yield textwrap.fill(f"{_verdict(ranking)} {best.explanation}", _WIDTH)
    else:
        yield "No tiling is left to rank."
    if ranking.dropped:
        yield "\nDropped:"
        labels = defaultdict(list)
        for candidate in ranking.dropped:
            labels[candidate.reason].append(candidate.label)
        yield from (f"  {'; '.join(alike)}: {reason}" for reason, alike in labels.items())
    dry = "The runs were dry: addresses and ordering were checked, but no result was compared. " * ranking.dry
    if ranking.candidates:
        yield "\n" + textwrap.fill(dry + ranking.caveat, _WIDTH)


def _row(candidate: Candidate, ranking: Ranking) -> tuple[str, str, str, str, str, str]:
    time_us, best = candidate.time_us or 0.0, ranking.candidates[0].time_us
    shared = sum(other.rank == candidate.rank for other in ranking.candidates) > 1
    warnings = sorted({finding.kind for finding in candidate.findings if finding.severity == "warning"})
    return (
        f"{'=' * shared}{candidate.rank}",
        f"{time_us:,.2f} us",
        f"{time_us / best - 1:+,.0%}" if best and time_us > best else "",
        candidate.bottleneck,
        candidate.label,
        _tiling(candidate, ranking.candidates) + "".join(f"  warning[{kind}]" for kind in warnings),
    )


def _tiling(candidate: Candidate, candidates: Sequence[Candidate]) -> str:
    """Its block_dim, and the fields in which the candidates differ."""
    others = [_fields(other) for other in candidates]
    return " ".join(
        f"{name}={value}"
        for name, value in _fields(candidate).items()
        if name.endswith("block_dim") or any(other.get(name) != value for other in others)
    )


def _fields(candidate: Candidate) -> dict[str, Any]:
    tilings = candidate.tiling if isinstance(candidate.tiling, list) else [candidate.tiling]
    return {
        f"{f'{step}:' if len(tilings) > 1 else ''}{name}": value
        for step, tiling in enumerate(output.plain(tilings), 1)
        if tiling
        for name, value in {
            "block_dim": tiling["block_dim"],
            "key": tiling["key"],
            **tiling["template"],
            **tiling["data"],
        }.items()
    }


def _verdict(ranking: Ranking) -> str:
    best, *others = ranking.candidates
    if not others:
        return "There is one tiling, so nothing to rank."
    limit = (best.time_us or 0.0) * (1 + ranking.resolution)
    close = sum((other.time_us or 0.0) <= limit for other in others)
    if not close:
        return f"The fastest is: {best.label}."
    chained = sum(other.rank == best.rank for other in others) - close
    more = f" The next {chained} share the rank, as no gap of that size sets them off." if chained > 1 else ""
    if chained == 1:
        more = " The next shares the rank, as no gap of that size sets it off."
    return (
        f"The first {close + 1} are within {ranking.resolution:.0%} of one another, closer than the model can tell "
        f"apart.{more} About the first:"
    )
