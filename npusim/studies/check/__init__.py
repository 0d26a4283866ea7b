"""Searches an operator's shapes, dtypes and chips for a fault, and for the smallest shape that shows it.

`search` runs four rounds of independent jobs: `survey` finds the shapes that the operator takes, `scout` walks
each axis to the `edges` of the tiling, `promote` picks the cases worth every core, and `shrink` makes each
failure small. `trial` runs one case. Effort is counted in work and never by the clock, so results repeat.
"""

from npusim.studies.check.many import CheckResults, check_all
from npusim.studies.check.result import CheckResult, Failure
from npusim.studies.check.search import assert_correct, check

__all__ = ["CheckResult", "CheckResults", "Failure", "assert_correct", "check", "check_all"]
