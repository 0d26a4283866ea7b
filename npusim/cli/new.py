"""`npusim new`: write a working operator to edit."""

import argparse
import json
import shlex

from npusim.host.scaffold import new_operator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the operator's name; the file is NAME.py")
    parser.add_argument("--cpp", action="store_true", help="write it in C++, as the directory NAME")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def main(args: argparse.Namespace) -> int:
    path = str(new_operator(args.name, cpp=args.cpp))
    if args.json:
        print(json.dumps({"file": path}))
    else:
        written, body = (f"{path[:-3]}/ and {path}", "Compute") if args.cpp else (path, "compute")
        print(f"Wrote {written}, which computes z = x * y. Edit `{body}` and `golden`, then:")
        print(f"  npusim run {shlex.quote(path)}")
        print(f"  npusim check {shlex.quote(path)}")
    return 0
