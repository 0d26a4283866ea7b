"""Register-level programming on ascend950 (RegBase). docs/registers.md is its manual."""

# ruff: noqa: F401
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # npusim.ascendc exports these, and imports each on first use
    from npusim.ascendc.regbase.element_types import (
        complex32,
        fp4x2_e1m2_t,
        fp4x2_e2m1_t,
        fp8_e8m0_t,
        hifloat8_t,
        int4x2_t,
    )
    from npusim.ascendc.regbase.enums import SpecialPurposeReg
    from npusim.ascendc.regbase.namespace import MicroAPI, Reg
    from npusim.ascendc.regbase.pointers import ubuf
    from npusim.ascendc.regbase.scope import VEC_SCOPE, GetSpr, GetVecLen, asc_vf_call
