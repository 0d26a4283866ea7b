import pytest

pytest.register_assert_rewrite("findings.harness")


@pytest.fixture(params=["data", "dry"])
def dry(request):
    return request.param == "dry"
