import re
from pathlib import Path

import numpy as np

DOCS = Path(__file__).parents[2] / "docs"


def example(page):
    variables = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)[1], variables)
    return variables


def test_the_chain_example():
    np.testing.assert_array_equal(example("chains.md")["run"].outputs["dx"], np.ones((4, 8)))


def test_the_aclnn_example():
    np.testing.assert_allclose(example("aclnn.md")["host"], np.tan(np.linspace(-1, 1, 8)), rtol=1e-5)
