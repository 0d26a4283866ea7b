"""What npusim knows about one chip."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args, get_type_hints

import numpy as np

from npusim.chips import values as read
from npusim.chips.values import Table
from npusim.errors import InputError
from npusim.numerics.dtypes import as_dtype, dtype_name
from npusim.numerics.rules import Rules

#: The length of the area at `ub_scratch_offset`.
SCRATCH_SIZE = 8192

_UB_SIZES = ("ub_size", "ub_capacity", "ub_stack_end", "ub_physical")
_UB_LIMIT = 64 * 2**20


def _key(reader: read.Reader) -> Any:
    """A field that a YAML file or `Soc.replace` sets under its own name."""
    return field(metadata={"read": reader})


@dataclass(frozen=True, repr=False)
class Soc:
    """One chip. Get it from `load_soc`, and vary it with `replace`. Sizes are in bytes, per core."""

    rules: Rules
    #: Instruction name to (the types of its count form, the types of its other forms). Types go by name here.
    dtype_table: Table
    #: The same for the types that the chip has and npusim lacks.
    dtypes_not_modelled: Table
    #: (source type, target type) to round modes.
    casts: Table
    casts_not_modelled: Table
    #: The figures of the timing model.
    timing: Table

    name: str = _key(read.text)
    family: str = _key(read.text)
    arch: int = _key(read.whole(1, 99999))
    vector_cores: int = _key(read.whole(1, 4096))
    cube_cores: int = _key(read.whole(0, 4096))
    clock_mhz: int = _key(read.whole(10, 100_000))
    #: Shared by all cores.
    l2_size: int = _key(read.size(0, 2**40))
    #: What host tiling is told.
    ub_size: int = _key(read.size(256, _UB_LIMIT))
    #: What a kernel may allocate.
    ub_capacity: int = _key(read.size(256, 2 * _UB_LIMIT))
    #: Where the region of PopStackBuffer ends.
    ub_stack_end: int = _key(read.size(0, 2 * _UB_LIMIT))
    ub_physical: int = _key(read.size(256, 2 * _UB_LIMIT))
    #: TMP_UB_OFFSET: the start of the area that some instructions use without asking.
    ub_scratch_offset: int = _key(read.size(0, 2 * _UB_LIMIT))
    block_size: int = _key(read.whole(32, 32))
    system_workspace: int = _key(read.size(0, 2**32))
    #: Buffers per TPipe, queues and TBufs together.
    max_buffers: int = _key(read.whole(1, 4096))
    #: Event ids per ordered pair of pipes.
    event_ids: int = _key(read.whole(1, 64))
    #: What a queue orders its pipes with.
    queue_sync: Literal["events", "mutex"] = _key(read.choice("events", "mutex"))
    mutex_ids: int = _key(read.whole(0, 4096))
    #: One vector instruction after another never needs a barrier.
    vector_in_order: bool = _key(read.flag)
    #: DataCopyPad with `isPad` and no padding fills up to the block's end with `paddingValue`.
    pad_value_fills_filler: bool = _key(read.flag)
    #: DataCopyPad has PaddingMode::Compact.
    compact_padding: bool = _key(read.flag)
    #: The gaps of DataCopyExtParams are signed 64-bit numbers.
    signed_copy_gaps: bool = _key(read.flag)
    #: A count or `repeatTime` of 0 is sure to do nothing.
    zero_work_is_safe: bool = _key(read.flag)
    #: Compare, the reductions and CreateVecIndex are programs on vector registers, not memory instructions.
    register_based: bool = _key(read.flag)
    #: An instruction in its count form leaves the mask in normal mode with every lane on.
    count_form_resets_mask: bool = _key(read.flag)
    #: Select overwrites the start of the scratch area.
    select_uses_scratch: bool = _key(read.flag)
    #: And and Or on 32-bit types take `count` as a number of 16-bit halves.
    bitwise_counts_16_bit: bool = _key(read.flag)
    #: The types that compare with CMPMODE::EQ alone.
    equality_only: tuple[str, ...] = _key(read.dtype_list)
    #: Which kernels the vendor's library runs for a mean and standard deviation.
    statistics_path: Literal["two_kernels", "reduce_var"] = _key(read.choice("two_kernels", "reduce_var"))

    def __repr__(self) -> str:
        return (
            f"<Soc {self.name}: {self.vector_cores} vector cores, {self.clock_mhz} MHz, {self.ub_size} B UB>"
        )

    def __hash__(self) -> int:
        return hash((self.name, self.vector_cores, self.ub_size, self.rules))

    def replace(self, **fields: Any) -> "Soc":
        """A copy with some fields changed, checked as a YAML file's would be.

        Changing one UB size moves the others with it, and `cube_cores` follows `vector_cores`.
        """
        return build_soc(fields, self)

    def dtypes(self, instruction: str, count_form: bool = True) -> tuple[np.dtype, ...]:
        """The element types that `instruction` takes; none if the chip lacks it."""
        return tuple(map(as_dtype, self.dtype_names(instruction, count_form)))

    def dtype_names(self, instruction: str, count_form: bool = True) -> tuple[str, ...]:
        return self.dtype_table.get(instruction, ((), ()))[0 if count_form else 1]

    def accepts(self, instruction: str, dtype: Any, count_form: bool = True) -> bool:
        """Whether `instruction` takes elements of `dtype`."""
        return dtype_name(dtype) in self.dtype_names(instruction, count_form)

    def cast_modes(self, src: Any, dst: Any) -> frozenset[str]:
        """The round modes in which the chip casts `src` to `dst`; none if it cannot."""
        pair = (dtype_name(src), dtype_name(dst))
        return self.casts.get(pair) or self.casts_not_modelled.get(pair, frozenset())

    def cast_is_modelled(self, src: Any, dst: Any) -> bool:
        """Whether the chip has this cast and npusim can run it."""
        return bool(self.casts.get((dtype_name(src), dtype_name(dst))))


_READERS = {each.name: each.metadata["read"] for each in dataclasses.fields(Soc) if each.metadata}
_RULES: dict[str, read.Reader] = {
    name: read.flag if hint is bool else read.choice(*get_args(hint))
    for name, hint in get_type_hints(Rules).items()
}
KEYS = (
    *_READERS,
    "numerics",
    "rules",
    "dtypes",
    "dtypes_not_modelled",
    "casts",
    "casts_not_modelled",
    "timing",
)


def build_soc(written: Mapping[str, Any], base: Soc | None = None) -> Soc:
    """The chip that `written` describes, taking whatever it leaves out from `base`."""
    given = read.section("a chip", written, KEYS)
    values = {key: reader(key, given[key]) for key, reader in _READERS.items() if key in given}
    if base is not None:
        values = {key: getattr(base, key) for key in _READERS} | _following(values, base) | values
    elif missing := [key for key in _READERS if key not in values]:
        raise InputError(f"{missing[0]} is missing; to start from a known chip, add 'extends: ascend910b'")

    def old(name: str) -> Table:
        return getattr(base, name) if base else Table()

    for key in ("casts", "casts_not_modelled"):
        values[key] = read.cast_table(key, given.get(key), old(key))
    soc = Soc(
        **values,
        rules=_rules(given.get("rules", given.get("numerics")), base),
        dtype_table=read.dtype_table(given.get("dtypes"), old("dtype_table")),
        dtypes_not_modelled=read.dtype_table(given.get("dtypes_not_modelled"), old("dtypes_not_modelled")),
        timing=read.merged("timing", given.get("timing"), old("timing")),
    )
    _check(soc)
    return soc


def _following(changed: dict[str, Any], base: Soc) -> dict[str, int]:
    """New values for the fields that depend on the changed ones."""
    follow = {}
    if changed.get("vector_cores", base.vector_cores) != base.vector_cores:
        follow["cube_cores"] = -(-changed["vector_cores"] * base.cube_cores // base.vector_cores)
    if leader := next((key for key in _UB_SIZES if key in changed), None):
        growth = changed[leader] - getattr(base, leader)
        growth += -growth % base.block_size
        follow |= {key: getattr(base, key) + growth for key in (*_UB_SIZES, "ub_scratch_offset")}
        if growth and follow["ub_scratch_offset"] < SCRATCH_SIZE:  # it would cover most of so small a UB
            follow["ub_scratch_offset"] = follow["ub_capacity"]
            follow["ub_physical"] = follow["ub_capacity"] + SCRATCH_SIZE
    return follow


def _rules(written: Any, base: Soc | None) -> Rules:
    if isinstance(written, Rules):
        return written
    given = read.section("numerics", written, _RULES, "numerics key")
    values = {key: _RULES[key](key, value) for key, value in given.items()}
    if base is not None:
        return dataclasses.replace(base.rules, **values)
    for each in dataclasses.fields(Rules):
        if each.name not in values and each.default is dataclasses.MISSING:
            raise InputError(f"{each.name} is missing from the numerics section")
    return Rules(**values)


def _check(soc: Soc) -> None:
    """Refuses figures that are fine one by one but do not fit together."""
    for key in ("ub_capacity", "ub_stack_end", "ub_physical", "ub_scratch_offset"):
        if getattr(soc, key) % soc.block_size:
            raise read.wrong(key, f"a multiple of {soc.block_size}", getattr(soc, key))
    for key, limit in (
        ("ub_size", "ub_capacity"),
        ("ub_stack_end", "ub_capacity"),
        ("ub_capacity", "ub_physical"),
    ):
        if getattr(soc, key) > getattr(soc, limit):
            raise read.wrong(key, f"at most {limit} ({getattr(soc, limit)})", getattr(soc, key))
    if soc.ub_size <= 0:
        raise InputError(f"these sizes leave {soc.ub_size} B of UB for tiling; set ub_size instead")
    if soc.ub_scratch_offset + SCRATCH_SIZE > soc.ub_physical:
        wanted = f"at least {SCRATCH_SIZE} B below ub_physical ({soc.ub_physical})"
        raise read.wrong("ub_scratch_offset", wanted, soc.ub_scratch_offset)
    if soc.queue_sync == "mutex" and not soc.mutex_ids:
        raise read.wrong("mutex_ids", "at least 1 when queue_sync is mutex", 0)
