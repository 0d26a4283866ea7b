"""The second half of the two-kernel path."""

from typing import Any

import npusim

from ..reduce_std_with_mean import reduce_std_with_mean


def std_about(ctx: npusim.ChainContext, rows: Any, mean: Any, **attrs: Any) -> Any:
    """ReduceStdWithMean over the axes of `rows` that `mean` lacks. It wants the mean once for every element."""
    reduced = range(mean.ndim, rows.ndim)
    everywhere = ctx.broadcast(ctx.reshape(mean, (*mean.shape, *(1 for _ in reduced))), rows.shape)
    return ctx.call(reduce_std_with_mean, rows, everywhere, dim=tuple(reduced), **attrs)
