import pyarrow as pa
import pytest

from cosift import CosiftError
from cosift.core.tables import Row, number_in, read_keyed_table

IDS = pa.chunked_array([["m/1/ccs", "m/2/ccs"], ["m/3/ccs"]])


def read(tmp_path, content):
    (tmp_path / "table").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_keyed_table(tmp_path / "table", IDS)


@pytest.mark.parametrize(
    "content",
    [
        "m/3/ccs\tgut flora\nm/1/ccs\thost\n",
        "id,label\r\nm/3/ccs,gut flora\r\nm/1/ccs,host",
        "\ufeffRead ID;Label;;\n;;;\nm/3/ccs;gut flora;;\n\nm/1/ccs;host;;\n",
        "My labels, January\n\nid\tlabel\n m/3/ccs \t gut flora\nm/1/ccs\thost\n",
        '"id","label"\r"m/3/ccs","gut flora"\r"m/1/ccs","host"\r',
        "label,id\ngut flora,m/3/ccs\nhost,m/1/ccs\n",
        ",id,label\n0,m/3/ccs,gut flora\n1,m/1/ccs,host\n",
        '# made by hand\nm/3/ccs   "gut flora"\nm/1/ccs   host\n',
        ">m/3/ccs length=9\tgut flora\n@m/1/ccs\thost\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    table = read(tmp_path, content)
    assert table.positions.tolist() == [2, 0]
    assert [row.cells for row in table.values] == [["gut flora"], ["host"]]
    assert not table.warnings


def test_unknown_ids_are_counted(tmp_path):
    (warning,) = read(tmp_path, "m/1/ccs\nm/9/ccs\n").warnings
    assert "1 of its 2 rows" in warning and "'m/9/ccs' on line 2" in warning


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x\ny\n", "line 2 has 'y', where the sample has ids such as 'm/1/ccs'"),
        ("\n", "empty"),
        ("m/1/ccs\tcafé\n".encode("latin-1"), "not UTF-8"),
        ("m/1/ccs\n".encode("utf-16-le"), "not a text table"),
        ('m/1/ccs,"open\nm/2/ccs,b\n', "line 2"),
    ],
)
def test_unreadable_tables_say_why(tmp_path, content, message):
    with pytest.raises(CosiftError, match=message):
        read(tmp_path, content)


def test_a_decimal_comma_is_read_unless_it_could_mark_thousands(tmp_path):
    row = Row(3, ["1,5", "0,125", "1,234", "nan"])
    assert [number_in(tmp_path, row, column) for column in (0, 1)] == [1.5, 0.125]
    for column in (2, 3, 4):
        with pytest.raises(CosiftError, match="line 3"):
            number_in(tmp_path, row, column)
