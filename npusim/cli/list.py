"""`npusim list`: the built-in operators and chips."""

import argparse
import json
import textwrap
from typing import Any

from npusim.cli import flags
from npusim.host.catalog import catalog

_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, "--json")


def main(args: argparse.Namespace) -> int:
    found = catalog()
    if args.json:
        print(json.dumps(found, indent=2))
        return 0
    width = max(map(len, found["operators"]), default=0)
    print("Operators (or give a file of your own: `npusim new NAME` writes one)")
    for name, summary in found["summaries"].items():
        print(f"  {name:{width}}  {summary}")
    for name, family in found["families"].items():
        print(f"\nChips of the family {name} (--soc {name} is {family['default']})")
        _print_variants(family["variants"])
    return 0


def _print_variants(variants: dict[str, Any]) -> None:
    alike: dict[tuple[int, ...], list[str]] = {}
    for name, soc in variants.items():
        alike.setdefault((soc["vector_cores"], soc["clock_mhz"], soc["ub_size"]), []).append(name)
    print("  vector cores   MHz  UB for tiling")
    for (cores, clock, ub_size), names in sorted(alike.items(), reverse=True):
        figures = f"  {cores:12}  {clock:4}  {ub_size:11,} B  "
        print(
            textwrap.fill(
                ", ".join(names),
                _WIDTH,
                initial_indent=figures,
                subsequent_indent=" " * len(figures),
                break_on_hyphens=False,
            )
        )
