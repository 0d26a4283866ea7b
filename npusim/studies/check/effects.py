"""Which findings behind an error are faults of their own, and which may be only its effects."""

from npusim.findings.causes import Reason
from npusim.findings.log import SEVERITY, Finding

_ANY = frozenset(SEVERITY)
#: What a wrong value may lead to.
_OF_VALUES = {"mismatch", "uninitialized", "assertion", "exception", "budget", "suspicious"}
#: What no address or count can bring about.
_STRUCTURAL = frozenset({"unsupported", "not-modelled", "queue-misuse"})

#: For a kind of error, the kinds that it cannot cause. After any other kind, nothing is to be trusted.
#: A race changes no value here, as a core's instructions run in program order.
_INDEPENDENT = {
    "race": _ANY,
    "core-race": _ANY - _OF_VALUES - {"unwritten-output"},
    **dict.fromkeys(("misaligned", "overlap", "unsupported", "unwritten-output"), _ANY - _OF_VALUES),
    "uninitialized": _ANY - _OF_VALUES | {"uninitialized"},
    "out-of-bounds": _STRUCTURAL | {"out-of-bounds", "race", "misaligned", "ub-overflow"},
    "out-of-range": _STRUCTURAL | {"out-of-range", "race", "ub-overflow"},
    "ub-overflow": _STRUCTURAL | {"misaligned", "core-race"},
    "integer-overflow": _STRUCTURAL,
    "queue-misuse": frozenset({"unsupported", "not-modelled", "ub-overflow", "misaligned", "core-race"}),
}


def leaves_visible(errors: list[Finding], kind: str | None = None) -> bool:
    """Whether a finding of this kind, or of some kind, would be a fault of its own behind these errors."""
    kinds = _ANY.intersection(*(_INDEPENDENT.get(_acts_like(error), ()) for error in errors))
    return kind in kinds if kind else bool(kinds)


def _acts_like(error: Finding) -> str:
    """A stale read is a race that does change a value."""
    return "overlap" if error.cause and error.cause.reason is Reason.STALE_VALUE else error.kind


def _identity(finding: Finding) -> tuple[object, ...]:
    return finding.kind, finding.file, finding.line, finding.cause


def behind(known: list[Finding], later: list[Finding]) -> list[Finding]:
    """Of the findings of a run that kept going, the faults that are not in `known` and follow from none before."""
    found: list[Finding] = []
    for finding in later:
        earlier = [*known, *found]
        errors = [other for other in earlier if other.severity == "error"]
        repeated = _identity(finding) in map(_identity, earlier)
        places = {(finding.file, finding.line), (finding.other_file, finding.other_line)}
        same_call = any((e.file, e.line) in places and e.kind not in ("race", finding.kind) for e in errors)
        if not repeated and not same_call and leaves_visible(errors, finding.kind):
            found.append(finding)
    return found
