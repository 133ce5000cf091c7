import pytest

pytest.register_assert_rewrite("tests.client.toolchains")

from tests.client.toolchains import install_typescript  # noqa: E402


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    """A folder in which the packed TypeScript client is installed."""
    folder = tmp_path_factory.mktemp("node")
    install_typescript(folder)
    return folder
