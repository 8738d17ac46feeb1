import pytest

from tests.training.models import keep_library_in


@pytest.fixture(autouse=True)
def private_library(tmp_path_factory, monkeypatch):
    keep_library_in(tmp_path_factory.mktemp("data"), monkeypatch)
