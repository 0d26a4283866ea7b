"""Plants each fault of mutations_list.py in a copy of its operator, and sees whether `check` finds it with no hint.

python benchmarks/mutations.py [NUMBER ...]
"""

import argparse
import importlib
import shutil
import sys
import tempfile
import time
from pathlib import Path

from mutations_list import MUTATIONS, Mutation

import npusim

ROOT = Path(__file__).parent.parent


def mutated_text(mutation: Mutation) -> str:
    text = (ROOT / mutation.file).read_text(encoding="utf-8")
    if text.count(mutation.old) != 1:
        raise ValueError(f"{mutation.file} has {mutation.old!r} {text.count(mutation.old)} times, not once")
    return text.replace(mutation.old, mutation.new)


def mutant(number: int, folder: Path) -> npusim.Operator:
    """The operator with one fault planted, loaded from a copy in `folder`."""
    mutation, package = MUTATIONS[number], f"mutant_{number}"
    top, *rest = Path(mutation.file).parts
    shutil.copytree(ROOT / top, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    path = folder.joinpath(package, *rest)
    path.write_text(mutated_text(mutation), encoding="utf-8")
    if top == "examples":
        return npusim.load_operator(path)
    sys.path.insert(0, str(folder))
    try:
        importlib.invalidate_caches()
        return getattr(importlib.import_module(f"{package}.{rest[0]}"), rest[0])
    finally:
        sys.path.remove(str(folder))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("numbers", nargs="*", type=int, metavar="NUMBER", help="only these (default: all)")
    numbers = parser.parse_args().numbers or range(len(MUTATIONS))
    survivors = []
    with tempfile.TemporaryDirectory() as folder:
        for number in numbers:
            mutation, start = MUTATIONS[number], time.process_time()
            result = npusim.check(mutant(number, Path(folder)), fail_fast=True)
            seconds, verdict = time.process_time() - start, "SURVIVED"
            if result.failures:
                failure = result.failures[0]
                verdict = f"{failure.finding.kind} at {failure.dtype}{list(failure.shape)} on {failure.soc}"
                verdict += ", the smallest" if failure.smallest else ""
            else:
                survivors.append(number)
            print(f"{number:2} {mutation.file:39} {mutation.kind:17} {seconds:4.1f} s  {verdict}", flush=True)
    print(f"\n{len(numbers) - len(survivors)} of {len(numbers)} found")
    for number in survivors:
        _, _, old, new, harmless = MUTATIONS[number]
        print(f"survived: {number}, {old!r} -> {new!r}{harmless and '; no fault, as '}{harmless}")
    return int(any(not MUTATIONS[number].harmless for number in survivors))


if __name__ == "__main__":
    sys.exit(main())
