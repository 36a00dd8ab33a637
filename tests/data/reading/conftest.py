import pytest

from roadstate.data.reading import ReadOptions, read
from roadstate.errors import RoadstateError


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(write):
    """Read content as a file, with flags. `like` is the data that a model was fitted on."""

    def load(content, name="data.csv", like=None, **flags):
        source = write(content, name) if isinstance(content, str | bytes) else content
        return read(source, ReadOptions(**flags), like.about.options if like else None)

    return load


@pytest.fixture
def refusal(load):
    """The one line with which reading stops."""

    def refusal(*arguments, **flags):
        with pytest.raises(RoadstateError) as caught:
            load(*arguments, **flags)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
