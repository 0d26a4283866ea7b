"""Results as JUnit XML, which CI servers read."""

import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from npusim.formats.atomic import whole_file


class JUnitTest(NamedTuple):
    group: str
    name: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float = 0.0
    #: One line on why it failed or was skipped, and for a failure all that is known.
    reason: str = ""
    detail: str = ""


def write_junit(path: str | os.PathLike[str], title: str, tests: Sequence[JUnitTest]) -> None:
    """One suite. The strict schema has `skipped` on a suite, and not on the root."""
    statuses, seconds = [test.status for test in tests], sum(test.seconds for test in tests)
    totals = {
        "tests": len(tests),
        "failures": statuses.count("failed"),
        "errors": 0,
        "time": f"{seconds:.3f}",
    }
    root = _element(None, "testsuites", **totals)
    suite = _element(root, "testsuite", name=title, skipped=statuses.count("skipped"), **totals)
    for test in tests:
        case = _element(suite, "testcase", classname=test.group, name=test.name, time=f"{test.seconds:.3f}")
        if test.status == "skipped":
            _element(case, "skipped", message=test.reason)
        elif test.status == "failed":
            _element(case, "failure", message=test.reason).text = _xml_safe(test.detail)
    ElementTree.indent(root)
    with whole_file(path) as file:
        file.write(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _element(parent: ElementTree.Element | None, tag: str, **attributes: Any) -> ElementTree.Element:
    element = ElementTree.Element(tag, {key: _xml_safe(str(value)) for key, value in attributes.items()})
    if parent is not None:
        parent.append(element)
    return element


def _xml_safe(text: str) -> str:
    """XML has no way to write most control characters, and an exception's message may hold any."""
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)
