from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def shared():
    """The folder of outside sample files beside the checkout. They are not part of the project."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the outside sample files are absent")
    return folder


@pytest.fixture(params=["ascend910b", "ascend950"])
def soc(request):
    return request.param
