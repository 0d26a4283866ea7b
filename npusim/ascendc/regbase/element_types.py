"""The element types that NumPy and ml_dtypes lack. On the host, keep their bits in an unsigned array."""

from npusim.numerics.dtypes import RAW

hifloat8_t = RAW["hifloat8"]
fp8_e8m0_t = RAW["fp8_e8m0"]
fp4x2_e2m1_t = RAW["fp4x2_e2m1"]
fp4x2_e1m2_t = RAW["fp4x2_e1m2"]
int4x2_t = RAW["int4x2"]
complex32 = RAW["complex32"]
