import pytest

from belay_regression.hermes import Hermes


@pytest.fixture(scope="session")
def any_hermes(request):
    """For tests of the gate's own machinery, which one Hermes settles."""
    pythons = request.config.getoption("hermes_python")
    if not pythons:
        pytest.skip("needs a Hermes: pass --hermes-python")
    return Hermes.at(pythons[-1])
