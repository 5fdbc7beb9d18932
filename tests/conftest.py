import pytest


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("LOSSLAKE_WAREHOUSE", "LOSSLAKE_VIEWS", "LOSSLAKE_NEXT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "jobs").mkdir()
    return tmp_path / "jobs"


@pytest.fixture
def house(tmp_path):
    return tmp_path / "warehouse"
