import pytest

from tests.cluster import nodes
from tests.isolation import require_isolation

require_isolation()


@pytest.fixture(scope="module")
def ray():
    with nodes.cluster() as cluster:
        yield cluster
