import pytest

from reportgen.config.loading import load_config
from reportgen.errors import ConfigError


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load a text as audit.yaml, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def load(content, *overrides, **options):
        (tmp_path / "audit.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config("audit.yaml", overrides=overrides, **options)

    return load


@pytest.fixture
def refusal(load):
    def refusal(*arguments, **options):
        with pytest.raises(ConfigError) as caught:
            load(*arguments, **options)
        return str(caught.value)

    return refusal
