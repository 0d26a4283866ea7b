# A 910B with four cores in place of 48, so that pictures are easy to read.
extends: ascend910b
vector_cores: 4
