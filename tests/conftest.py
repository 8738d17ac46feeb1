"""No test writes to the log of whoever runs it. Child processes inherit this."""

import pytest


@pytest.fixture(autouse=True, scope="session")
def private_log(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
