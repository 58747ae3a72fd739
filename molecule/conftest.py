import os

import pytest
from shared.driver import Lab


@pytest.fixture(scope="session")
def lab():
    return Lab(os.environ["MOLECULE_SCENARIO_NAME"])
