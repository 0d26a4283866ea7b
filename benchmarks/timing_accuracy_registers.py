"""The vector functions of timing_accuracy.json. Only their instructions matter, so the values are arbitrary."""

from npusim import ascendc as ac

Reg = ac.Reg

#: Each loop's instructions, and its elements a round.
Loops = tuple[tuple[tuple[str, ...], int], ...]


def vector_function(
    loops: Loops, count: int, block_stride: int | None, dst: ac.ubuf, *sources: ac.ubuf
) -> None:
    for number, (body, lanes) in enumerate(loops):
        if number:  # a later loop goes on from the results of the one before
            Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)
        _loop(body, lanes, count, block_stride, dst, (dst,) if number else sources)


def _loop(
    body: tuple[str, ...],
    lanes: int,
    count: int,
    block_stride: int | None,
    dst: ac.ubuf,
    sources: tuple[ac.ubuf, ...],
) -> None:
    registers = [Reg.RegTensor(dst.dtype) for _ in sources]
    carried, waiting = [Reg.UnalignRegForLoad() for _ in sources], Reg.UnalignRegForStore()
    value, mask = registers[0], Reg.UpdateMask(dst.dtype, lanes)[0]
    for i in range(ac.CeilDivision(count, lanes)):
        for place, name in enumerate(body):
            if name == "LoadAlign":
                Reg.LoadAlign(registers[place], sources[place] + i * lanes)
            elif name == "LoadUnAlign":
                Reg.LoadUnAlign(registers[place], carried[place], sources[place] + i * lanes)
            elif name == "StoreAlign":
                Reg.StoreAlign(dst + i * lanes, value, mask)
            elif name == "StoreUnAlign":
                Reg.StoreUnAlign(dst + i * lanes, value, waiting, lanes)
            elif name == "StoreStrided":
                block = dst + i * 32 // dst.dtype.itemsize
                Reg.StoreAlign(Reg.DataCopyMode.DATA_BLOCK_COPY, block, value, block_stride, mask)
            elif name in ("Add", "Mul", "Div"):
                (Reg.Add, Reg.Mul, Reg.Div)[("Add", "Mul", "Div").index(name)](
                    value, value, registers[-1], mask
                )
            elif name == "Exp":
                Reg.Exp(value, value, mask)
            else:
                (Reg.Adds if name == "Adds" else Reg.Muls)(value, value, 0.5, mask)
