import pytest

from tests.hosts.targets import sshd


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("ssh")) as targets:
        yield targets


@pytest.fixture
def targets(server, monkeypatch):
    monkeypatch.setenv("PATH", server.path)
    return server
