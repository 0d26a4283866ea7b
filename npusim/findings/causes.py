"""Why a finding came about, for code that acts on it. Its message is for people, and may change."""

from enum import Enum, auto
from typing import NamedTuple


class Reason(Enum):
    #: Two cores store to the same bytes in a dry run. With equal values that would only be a warning.
    VALUES_UNKNOWN = auto()
    #: The subject is the name of the exception's class.
    EXCEPTION = auto()
    #: The subject is the output that differs from the golden result.
    WRONG_VALUES = auto()
    #: An IndexError, or a sequence of another length than it is unpacked to: what a shape of another rank brings.
    BAD_INDEX = auto()
    #: The subject is the output that has another shape than the golden result.
    SHAPE = auto()
    #: The values differ for a reason that need be no fault. The subject is the output and that reason.
    EXCUSED = auto()
    #: The subject is the output whose rounding errors all lie on one side.
    BIASED = auto()
    #: The subject is the output that has no finite element, and rightly so.
    NOT_FINITE = auto()
    #: An access leaves a tensor in GM, as opposed to a buffer in UB.
    IN_GM = auto()
    #: A race in which the kernel was given, or will write back, old bytes from its data cache.
    STALE_VALUE = auto()


class Cause(NamedTuple):
    reason: Reason
    subject: str = ""
