import pytest


@pytest.fixture
def batch(project):
    """The project, with four specimens of four scan points each."""
    from tests.instruments.scanning import cut_batch

    cut_batch(project)
    return project
