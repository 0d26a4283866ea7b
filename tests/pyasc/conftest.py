import numpy as np
import pytest

from npusim import pyasc


@pytest.fixture
def session():
    with pyasc.install(warn=False) as installed:
        yield installed


@pytest.fixture
def outcome():
    """Runs `body(out, *args)` as a device function on one core. Gives what it stored, and the findings."""

    def run(body, *args, dtype=np.int32, size=4):
        out = np.zeros(size, dtype)
        with pyasc.install(on_fault="report", warn=False) as installed:
            import asc

            @asc.jit
            def kernel(address, a, b):
                tensor = asc.GlobalTensor()
                tensor.set_global_buffer(address)
                body(tensor, a, b)

            kernel[1](out, *(*args, 0, 0)[:2])
        return out.tolist(), installed.findings

    return run
