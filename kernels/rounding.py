"""The values of the attribute `round_mode`."""

from npusim import ascendc as ac

ROUND_MODES = {
    "rint": ac.RoundMode.CAST_RINT,
    "round": ac.RoundMode.CAST_ROUND,
    "floor": ac.RoundMode.CAST_FLOOR,
    "ceil": ac.RoundMode.CAST_CEIL,
    "trunc": ac.RoundMode.CAST_TRUNC,
}
