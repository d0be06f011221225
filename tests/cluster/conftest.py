import pytest

from benchmarks import nodes
from benchmarks.isolation import require_isolation

require_isolation()


@pytest.fixture(scope="module")
def ray():
    with nodes.cluster() as cluster:
        yield cluster
