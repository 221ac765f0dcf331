import pytest

from hotplate.sandbox import open_sandbox
from tests.support.clouds import lab_cloud


@pytest.fixture
def sandbox(tmp_path):
    cloud = open_sandbox(tmp_path / "sandbox")
    yield cloud
    cloud.close()


@pytest.fixture(params=["sandbox", pytest.param("lab", marks=pytest.mark.lab)])
def cloud(request):
    """Each of the two clouds, as an ordinary user."""
    found = request.getfixturevalue(request.param)
    return lab_cloud(found) if request.param == "lab" else found
