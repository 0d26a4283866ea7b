"""`Reg`, and `MicroAPI`, its older name."""

import npusim.ascendc.regbase.names as Reg

MicroAPI = Reg
