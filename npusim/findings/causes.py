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


class Cause(NamedTuple):
    reason: Reason
    subject: str = ""
