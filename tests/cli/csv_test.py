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
    forms = ("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\r", "cp1252")
    for top, (newline, encoding) in itertools.product(tops, forms):
        text = newline.join(separator.join(row) for row in [*top, rows[0], blank, rows[1], [""], blank])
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
        (",a,b\n0,1.5,2.5\n", "line 1: the first column has no heading"),
        ("0,1,2\n0.5,1.5,2.5\n", "line 1 may be data or the numbers of the columns"),
        ("a,b,c\n1,2\n", "line 1 has 3 headings, and line 2 has 2 cells"),
        ('1,2,3\n"4,5,6\n', "line 2: a quote is not closed"),
        ("a,b\n", "no row of numbers"),
        ("1,2,3\n4,5,1e60\n", "line 2: float32 cannot hold"),
    ],
)
def test_what_could_be_misread_is_refused(text, cause):
    message = refusal_as("f4", table(text))
    assert message.startswith("flatrun: x.csv: ")
    assert cause in message


def test_flags_settle_what_is_ambiguous():
    assert_same(read_as("f4", table("1,5\n2,25\n"), "--csv-decimal", ","), np.float32([[1.5], [2.25]]))
    assert_same(read_as("f4", table("1,5\n2,25\n"), "--csv-decimal", "."), np.float32([[1, 5], [2, 25]]))
    assert_same(read_as("f4", table("0,1,2\n0.5,1.5,2.5\n"), "--csv-skip", "1"), np.float32([[0.5, 1.5, 2.5]]))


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
