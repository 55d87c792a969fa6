"""A table gives the clean file's numbers, or a message with the line and the cause."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from tests.harness.program import assert_same, read_as, refusal_as

CLEAN = np.float32([[1.5, -2, 300], [0.25, 5, 6.125]])


def table(text, encoding="utf-8"):
    Path("x.csv").write_bytes(text.encode(encoding))
    return "x.csv"


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")])
def test_as_spreadsheets_save_it(separator, mark):
    rows = [[f"{value:g}".replace(".", mark) for value in row] for row in CLEAN]
    header, blank = ["größe", f'"b{separator} in m"', "x2"], ["", "", ""]
    tops = [], [header], [["Survey 2024", "", ""], blank, header], [["Survey"], [""]]
    forms = ("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\r", "cp1252"), ("\r\r\n", "utf-8")
    for top, (newline, encoding) in itertools.product(tops, forms):
        text = newline.join(separator.join(row) for row in [*top, rows[0], [""], rows[1], [""], blank])
        assert_same(read_as("f4", table(text, encoding)), CLEAN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"1.5", "2"\n 3 ,+4e0', [[1.5, 2], [3, 4]]),
        ('"1,5","2,25"\n', [[1.5, 2.25]]),
        ("sep=|\n1|2\n", [[1, 2]]),
        ('"two\nlines",b\n1,2\n', [[1, 2]]),
        (",,\n,1,2\n,3,4\n", [[1, 2], [3, 4]]),
        ("1,2,\n3,4,\n", [[1, 2], [3, 4]]),
        ("nan,inf\nTRUE,false\n", [[np.nan, np.inf], [1, 0]]),
        ("a,b\n1,5\n2,25\n", [[1, 5], [2, 25]]),
        ("a|b\n1|\u22122\n", [[1, -2]]),
        ("x\r\r\n1\r\r\n2\r\r\n", [[1], [2]]),
        ("0,1,2,3\n4,5,6,7\n", [[0, 1, 2, 3], [4, 5, 6, 7]]),
        ("  1   2\n 30 400 \n", [[1, 2], [30, 400]]),
    ],
)
def test_other_forms(text, expected):
    assert_same(read_as("f4", table(text)), np.float32(expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n4,5\n", "line 2 has 2 cells, and line 1 has 3"),
        ("1,2,3\n\n4,5,6,7\n", "line 3 has 4 cells"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        ("a,b\n1,2\n3,n/a\n", "line 3, column 2: 'n/a' is not a number"),
        ("1,2\nTotal,2\n", "line 2, column 1: 'Total' is not a number"),
        ("1,x\n3,4\n", "line 1, column 2: 'x' is not a number"),
        ("NA,NA\n3,4\n", "line 1: 'NA' is not a number"),
        ("5%,6%\n3,4\n", "line 1: '5%' is not a number"),
        ("1,5;2\n1.234,5;2\n", "line 2, column 1: '1.234,5' is not a number"),
        ("1,5;2\n2.5;3\n", "line 1 has '1,5' and line 2 has '2.5'"),
        ("1.234;2\n", "line 1: '1.234' may have decimals or thousands"),
        ('"1,234",2\n', "line 1: '1,234' may have decimals or thousands"),
        ("1,5\n2,25\n", "line 1: the comma may separate two cells or be a decimal mark"),
        (",a,b\n0.5,1.5,2.5\n", "line 1: the first column has no heading"),
        ("t,a,b\n,m,s\n0,1,2\n", "line 2: the first column has no heading"),
        (",a,b\n0,1.5,\n", "line 2, column 3: the cell is empty"),
        ("0,1,2\n0.5,7,2.5\n", "line 1 may be data or the numbers of the columns"),
        ("0,1,2,3\n9,0,255,7\n", "line 1 may be data or the numbers of the columns"),
        ("1 234,5\n12 000,25\n", "line 1: the spaces may separate cells or thousands"),
        (",a,b\n0,1,2\n1,3,4\nTotal,4,6\n", "line 4 looks like a row of totals"),
        ("a,b\n1,2\n,\n3,4\n", "line 3 is empty"),
        ("a;b\n;\n3;4\n", "line 2 is empty"),
        ('1,2\n"",""\n3,4\n', "line 2 is empty"),
        ("1\t2\n\t\n3\t4\n", "line 2 is empty"),
        ("1\n2\n\n4\n", "line 3 is empty"),
        ('a\n1\n""\n', "line 3, column 1: the cell is empty"),
        ("x\nabout 5\n6\n", "line 2: 'about 5' is not a number"),
        ("a;b\n1;52.000,5\n", "line 2, column 2: '52.000,5' is not a number; save the numbers without thousands"),
        ("1,2\n3,4\0\n", "line 2 has a zero byte"),
        ("1,2\n#N/A,4\n", "line 2, column 1: '#N/A' is not a number"),
        ("0,1,2\n0.5,1.5,2.5\n", "line 1 may be data or the numbers of the columns"),
        ("a,b,c\n1,2\n", "line 1 has 3 headings, and line 2 has 2 cells"),
        ('1,2,3\n"4,5,6\n', "line 2: a quote is not closed"),
        ('"a\nb",c\n1,2\n"3,4\n', "line 4: a quote is not closed"),
        ("a,b\n", "no row of numbers"),
        ("1,2,3\n4,5,1e60\n", "line 2: float32 cannot hold"),
    ],
)
def test_what_could_be_misread_is_refused(text, cause):
    message = refusal_as("f4", table(text))
    assert message.startswith("flatrun: x.csv: ")
    assert cause in message


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\n0,1.5,-2.0,300.0\n1,0.25,5.0,6.125\n",
        ",0,1,2\n0,1.5,-2.0,300.0\n1,0.25,5.0,6.125\n",
        ";a;b;c\n17;1,5;-2,0;300,0\n4;0,25;5,0;6,125\n",
        "\ta\tb\tc\n2024-01-01\t1.5\t-2.0\t300.0\n2024-01-02\t0.25\t5.0\t6.125\n",
        "Unnamed: 0,a,b,c\n0,1.5,-2.0,300.0\n1,0.25,5.0,6.125\n",
        ",Unnamed: 0,0,1,2\n0,0,1.5,-2.0,300.0\n1,1,0.25,5.0,6.125\n",
        '"","a","b","c"\n"1",1.5,-2,300\n"2",0.25,5,6.125\n',
        '"a" "b" "c"\n"Mazda RX4" 1.5 -2 300\n"Fiat 128" 0.25 5 6.125\n',
    ],
)
def test_the_row_labels_of_pandas_and_r_are_not_data(text):
    assert_same(read_as("f4", table(text)), CLEAN)


@pytest.mark.parametrize("text", [";x\na;15,0\nb;25,0\n", ",x\n0,15\n1,25\n", ",0\n0,15\n1,25\n"])
def test_row_labels_beside_one_column_are_not_a_whole_part(text):
    assert_same(read_as("f4", table(text), shape=["n"]), np.float32([15, 25]))


@pytest.mark.parametrize(
    "options", [{}, {"header": 'run 7, "of 9\na b c', "footer": "2 rows"}, {"fmt": "%10.3f"}, {"delimiter": ","}]
)
@pytest.mark.parametrize("name", ["x.txt", "x.csv"])
def test_as_numpy_saves_it(name, options):
    np.savetxt(name, CLEAN, **options)
    assert_same(read_as("f4", name), CLEAN)


def test_a_gap_in_a_column_of_decimal_commas_is_named():
    assert "line 2 is empty" in refusal_as("f4", table("1,5\n\n2,25\n"), shape=["n", 1])


def test_quoted_thousands_are_not_decimals():
    assert "may have decimals or thousands" in refusal_as("f4", table('"1,234"\n"5,678"\n'), shape=["n", 1])


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("X\nhello, world\n# 1\n", "", ["hello, world", "# 1"]),
        (',review\n0," a ""b"""\n1,\n', "", [' a "b"', ""]),
        ('x\n5" nail\n"Big" Ben\n"a\nb" \n', "", ['5" nail', '"Big" Ben', "a\nb"]),
        ("one\ntwo\n", "--csv-skip 0", ["one", "two"]),
        ("a, b\nc\n", "--csv-skip 0 --csv-separator none", ["a, b", "c"]),
    ],
)
def test_text(text, flags, expected):
    assert read_as("U", table(text), *flags.split(), shape=["n"]).astype(str).tolist() == expected


def test_text_needs_a_header_that_shows():
    assert "line 1 may be a header or data" in refusal_as("U", table("one\ntwo\n"))


@pytest.mark.parametrize(("word", "encoding"), [("größe", "windows-1252"), ("表示", "shift_jis"), ("😀", "utf-16be")])
def test_another_encoding_is_named_and_not_guessed(word, encoding):
    name = table(f"x\n{word}\n", encoding)
    assert "--encoding" in refusal_as("U", name)
    assert read_as("U", name, "--encoding", encoding).tolist() == [[word.encode()]]


def test_damaged_utf16_is_refused():
    Path("x.csv").write_bytes("1\n2\n".encode("utf-16") + b"\x00\xdc")
    assert "line 3 is not in UTF-16" in refusal_as("f4", "x.csv")


def test_flags_settle_what_is_ambiguous():
    assert_same(read_as("f4", table("1,5\n2,25\n"), "--csv-decimal", ","), np.float32([[1.5], [2.25]]))
    assert_same(read_as("f4", table("1,5\n2,25\n"), "--csv-decimal", "."), np.float32([[1, 5], [2, 25]]))
    assert_same(read_as("f4", table("0,1,2\n0.5,1.5,2.5\n"), "--csv-skip", "1"), np.float32([[0.5, 1.5, 2.5]]))
    assert_same(read_as("f4", table(",2023,2024\n0,5,6\n"), "--csv-skip", "1"), np.float32([[5, 6]]))
    assert_same(read_as("f4", table('"1,234",2\n'), "--csv-decimal", ","), np.float32([[1.234, 2]]))
    assert_same(read_as("f4", table("1 234\n"), "--csv-separator", "space"), np.float32([[1, 234]]))


@pytest.mark.parametrize(
    ("text", "declared", "expected"),
    [
        ("1,5\n2,25\n", ["n", 1], [[1.5], [2.25]]),
        ("1,5\n2,25\n", ["n", 2], [[1, 5], [2, 25]]),
        ("1,2,3\n", [3], [1, 2, 3]),
        ("1\n2\n3\n", ["n"], [1, 2, 3]),
        ("1,2,3,4\n", ["n", 2, 2], [[[1, 2], [3, 4]]]),
    ],
)
def test_the_table_takes_the_inputs_shape(text, declared, expected):
    assert_same(read_as("f4", table(text), shape=declared), np.float32(expected))


def test_integers_are_exact():
    assert_same(read_as("i8", table("9007199254740993;-3,0\n")), np.int64([[2**53 + 1, -3]]))
    assert "line 2: int64 cannot hold 2.5" in refusal_as("i8", table("1\n2.5\n"))
    assert "line 1: uint8 cannot hold -1" in refusal_as("u1", table("-1\n"))
