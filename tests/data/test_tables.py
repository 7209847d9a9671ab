import pytest
from label_files import lay_out

from skyshift.data.tables import read_table, write_table
from skyshift.errors import SkyshiftError


def heights(tmp_path, text):
    table = read_table(lay_out(tmp_path, {"t.csv": text}) / "t.csv", "image", "altitude_m")
    return [(row.text("image"), row.number("altitude_m")) for row in table]


@pytest.mark.parametrize(
    "text",
    [
        "image,altitude_m\na.jpg,1200.5\n",
        "\ufeffImage;Altitude (m)\r\na.jpg;1200,5\r\n",
        "Flight 3, Monday\n\nnote,ALTITUDE M,image\n,,\nx, 1200.5 , a.jpg\n\n",
        "sep=;\nimage;altitude_m;\na.jpg;1.200,5;\n",
        'image,altitude_m\r"a.jpg","1,200.5"\r',
        "image\taltitude_m\na.jpg\t1 200,5",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert heights(tmp_path, text) == [("a.jpg", 1200.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,height\na,1\n", "no header with the columns image, altitude_m"),
        ("image,altitude_m\na,60,5\n", "line 2: 3 cells under 2 titles"),
        ('image,altitude_m\na,"1,200"\n', "line 2.*thousands or decimals"),
        ("image;altitude_m\na;60,5\nb;1.200\n", "line 3.*thousands or decimals"),
        ("image,altitude_m\na,60 ft\n", "line 2.*not a number"),
        ("image,altitude_m\na,1_0\n", "line 2.*not a number"),
        ("image,altitude_m\n\na,\n", "line 3.*empty"),
        ('image,altitude_m\n"a,1\nb,2\n', "unclosed quote"),
        ("image,altitude_m,Image\n", "two columns"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    with pytest.raises(SkyshiftError, match=message):
        heights(tmp_path, text)


def test_names_are_never_formulas_and_come_back_whole(tmp_path):
    names = ["=1+1", "@a", "-b", "+c", 'd,"e"', "Ørsted"]
    write_table(tmp_path / "t.csv", ["name", "x"], [(name, -1.5) for name in names])
    assert (tmp_path / "t.csv").read_text("utf-8").splitlines()[1] == "'=1+1,-1.5"
    assert [row.text("name") for row in read_table(tmp_path / "t.csv", "name")] == names
