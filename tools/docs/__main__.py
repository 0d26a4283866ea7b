"""Write docs/fidelity.md and docs/instructions.md."""

import argparse
import sys
from pathlib import Path

from npusim.formats.atomic import whole_file
from tools.docs import fidelity, reference

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {"fidelity.md": fidelity.page, "instructions.md": reference.page}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.docs", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if a page is out of date")
    parser.add_argument("--folder", type=Path, default=DOCS, help="where the pages are (default: docs/)")
    options = parser.parse_args(arguments)
    if not options.folder.is_dir():
        parser.error(f"there is no folder {options.folder}")
    status = 0
    for name, page in PAGES.items():
        path, text = options.folder / name, page()
        if path.is_file() and path.read_text(encoding="utf-8") == text:
            continue
        if options.check:
            print(f"{path} is out of date: run `python -m tools.docs`", file=sys.stderr)
            status = 1
        else:
            with whole_file(path) as file:
                file.write(text.encode())
            print(f"wrote {path}")
    return status


if __name__ == "__main__":
    sys.exit(main())
