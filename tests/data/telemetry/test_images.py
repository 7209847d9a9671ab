from dataclasses import dataclass
from pathlib import Path

import pytest
from flights import NADIR, write_photo

from skyshift.data.dataset import Sample
from skyshift.data.telemetry import images
from skyshift.data.telemetry.images import attach_telemetry
from skyshift.data.telemetry.pose import Pose
from skyshift.errors import SkyshiftError


@dataclass
class Named:
    path: Path
    size: tuple[int, int] = (400, 300)


def attached(root, names, table=None, **fields):
    if table:
        (root / "altitudes.csv").write_text(table, encoding="utf-8")
    return attach_telemetry([Sample(name, Named(root / name), **fields) for name in names])


@pytest.mark.parametrize(
    "table",
    [
        "image,altitude_m\nimages/a.png,60.96\n",
        "\ufeffFlight 3\n\nImage;Altitude (m)\n;\nimages\\A.PNG;60,96\n",
        "file,height_ft\na.png,200\n",
        "image,altitude_m\na,60.96\nb,\n",
        "image,altitude_m\nC:\\survey\\images\\a.png,60.96\nother/b.png,5\n",
    ],
)
def test_altitudes_from_a_table(tmp_path, table):
    a, b = attached(tmp_path, ["images/a.png", "images/b.png"], table)
    assert (a.altitude_m, a.gsd_m, b.altitude_m) == (pytest.approx(60.96), None, None)


def test_the_same_name_in_two_folders(tmp_path):
    names = ["day/a.png", "night/a.png"]
    found = attached(tmp_path, names, "image,altitude_m\nnight/a.png,2\nday/a.png,1\n")
    assert [sample.altitude_m for sample in found] == [1, 2]
    with pytest.raises(SkyshiftError, match=r"line 2: a\.png fits several images"):
        attached(tmp_path, names, "image,altitude_m\na.png,1\n")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("image,altitude_m\na.png,1\na.png,2\n", "line 3: a.png has other values on line 2"),
        ("image,altitude_m\na.png,high\n", "line 2: altitude_m 'high' is not a number"),
        ("image,level\na.png,1\n", "none of the columns altitude_m"),
        ("image,lat,lon\na.png,149,-20\n", "line 2: latitude is 149.*swapped"),
        ("image,altitude_m\n", "no rows"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, table, message):
    with pytest.raises(SkyshiftError, match=message):
        attached(tmp_path, ["a.png"], table)


def test_images_that_the_table_lacks_are_mentioned(tmp_path, capsys):
    [sample] = attached(tmp_path, ["a.png"], "image,altitude_m\nz.png,1\n")
    assert sample.altitude_m is None
    assert "altitudes.csv: no altitude for 1 image: a.png" in capsys.readouterr().err


def test_headers_table_and_given_values(tmp_path):
    write_photo(tmp_path / "down.jpg")
    write_photo(tmp_path / "tilted.jpg", NADIR | {"GimbalPitchDegree": -60})
    down, tilted = attached(tmp_path, ["down.jpg", "tilted.jpg"])
    assert (down.altitude_m, tilted.altitude_m, tilted.gsd_m) == (40, 40, None)
    [higher] = attached(tmp_path, ["down.jpg"], "image,altitude_m\ndown.jpg,80\n")
    assert higher.gsd_m == pytest.approx(2 * down.gsd_m)
    [given] = attached(tmp_path, ["down.jpg"], gsd_m=0.5, altitude_m=7)
    assert (given.gsd_m, given.altitude_m) == (0.5, 7)


def test_a_large_set_opens_only_folders_with_telemetry(tmp_path, monkeypatch):
    opened = []

    def read(path):
        opened.append(path.parent.name)
        return Pose(altitude_m=40 if path.parent.name == "photos" else None)

    monkeypatch.setattr(images, "read_photo_telemetry", read)
    names = [f"chips/{i}.jpg" for i in range(3000)] + [f"photos/{i}.jpg" for i in range(50)]
    found = attached(tmp_path, names)
    assert opened.count("chips") < 10
    assert [sample.altitude_m for sample in found] == [None] * 3000 + [40] * 50
