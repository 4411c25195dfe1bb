import pytest
import torch


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    """A test that takes `device` runs on the CPU and on each kind of GPU."""
    if "device" in metafunc.fixturenames:
        kinds = [("cpu", "simulated"), ("gpu", "simulated"), ("gpu", "cuda")]
        each = pytest.mark.parametrize("device, gpu", kinds, indirect=True, ids=["cpu", "simulated", "cuda"])
        metafunc.definition.add_marker(each)  # only a mark replaces the parameters of a fixture


@pytest.fixture
def device(request, gpu):
    return gpu if request.param == "gpu" else torch.device("cpu")
