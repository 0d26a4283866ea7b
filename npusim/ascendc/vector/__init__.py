"""The vector instructions that are not lane by lane: reductions, masks, rearrangements and sorting."""

from npusim.ascendc.vector.reduce import GetAccVal, GetReduceRepeatSumSpr, ReduceMax, ReduceMin, ReduceSum

__all__ = ["GetAccVal", "GetReduceRepeatSumSpr", "ReduceMax", "ReduceMin", "ReduceSum"]
