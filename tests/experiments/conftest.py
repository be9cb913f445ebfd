import pytest
from matplotlib.figure import Figure
from PIL import Image


@pytest.fixture
def skip_rendering(monkeypatch):
    """Builds each figure but saves a one-pixel image in its place, for tests that do not look at figures."""
    monkeypatch.setattr(Figure, "get_layout_engine", lambda _: None)
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **__: Image.new("L", (1, 1)).save(path, "PNG"))
