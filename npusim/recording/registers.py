"""A step inside a vector function, as the stepper shows it."""

import numpy as np

from npusim.machine.composite import InnerStep, RegisterValue
from npusim.recording.data import SAMPLED_FIRST, SAMPLED_LAST, Access, Sample


def register_step(step: InnerStep) -> tuple[str, tuple[Access, ...]]:
    """Its text and its operands."""
    text = f"Instruction {step.position:,} of {step.total:,} in the vector function."
    if buffer := step.buffer:
        first, last = step.span[0] - buffer.address, step.span[1] - buffer.address - 1
        text += f" It {'writes' if step.stores else 'reads'} bytes {first:,} to {last:,} of {buffer.label}."
    return text, tuple(map(_access, step.registers))


def _access(register: RegisterValue) -> Access:
    role, values, undefined, sample = register.role, register.values, register.undefined, None
    if values is not None and undefined is not None:
        sample = Sample(_ends(values), _ends(undefined.reshape(len(values), -1)))
        if register.is_mask:
            role += f" ({np.count_nonzero(values)} set)"
    size = register.lanes * register.dtype.itemsize
    return Access(register.writes, role, register.dtype, 0, size, register.lanes, sample, None, True)


def _ends(lanes: np.ndarray) -> bytes:
    if len(lanes) <= SAMPLED_FIRST + SAMPLED_LAST:
        return lanes.tobytes()
    return lanes[:SAMPLED_FIRST].tobytes() + lanes[-SAMPLED_LAST:].tobytes()
