import sys

import pytest

from skyshift.errors import SkyshiftError, require


@pytest.mark.parametrize(
    ("module", "extra", "packages"),
    [("av", "video", "av"), ("pyproj", "geo", "pyogrio pyproj rasterio shapely")],
)
def test_only_a_full_install_is_sent_to_an_extra(monkeypatch, module, extra, packages):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SkyshiftError, match=rf'pip install "\.\[{extra}\]"$'):
        require(module, extra, "This")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SkyshiftError, match=f"pip install {packages}$"):
        require(module, extra, "This")
