"""--inputs and --expect find tensors in a table by their headings."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

from tests.harness.program import assert_same, declare, failure, make_model, output, read_as, refusal_as, save

CLEAN = {"age": [31, 45], "größe": [[1.5], [-0.25]], "city": ["Bonn", "São Paulo"]}
RECORDS = [{"age": 31, "größe": 1.5, "city": "Bonn"}, {"city": "São Paulo", "age": 45, "größe": -0.25}]


def echoes(*inputs):
    nodes = [make_node("Identity", [value.name], [f"{value.name}_seen"]) for value in inputs]
    return save(make_model(nodes, inputs, [node.output[0] for node in nodes]))


@pytest.fixture
def people(empty_folder):
    return echoes(declare("age", ["n"], "i8"), declare("größe", ["n", 1]), declare("city", ["n"], "U"))


def file(text, name="t.csv"):
    Path(name).write_text(text, "utf-8")
    return name


def seen(model, name, *flags):
    results = json.loads(output("run", model, "--inputs", name, "--json", *flags))
    return {name.removesuffix("_seen"): tensor["data"] for name, tensor in results.items()}


@pytest.mark.parametrize(
    "text",
    [
        "age,größe,city\n31,1.5,Bonn\n45,-0.25,São Paulo\n",
        "CITY , GRÖßE, Age\nBonn, 1.5, 31\n\n São Paulo ,-0.25,45\n,,\n",
        ',note,age,größe,city,note\n7,"a, b",31.0,1.5,Bonn,\n3,,45.0,-0.25,"São Paulo",n/a\n',
        "People;;\nRows;2;\n;;\ncity;age;größe\nBonn;31;1,5\nSão Paulo;45;-0,25\n",
        "sep=:\nage:größe:city\n31:1.5:Bonn\n45:-0.25:São Paulo\n",
        "AGE\tage\tgröße\tcity\n0\t31\t1.5\tBonn\n0\t45\t-0.25\tSão Paulo\n",
        '# age in years\n# age größe city\n31 1.5 Bonn\n# a note\n45 -0.25 "São Paulo"\n',
        '"age" "größe" "city"\n"1" 31 1.5 "Bonn"\n"2" 45 -0.25 "São Paulo"\n',
    ],
)
def test_columns_feed_the_inputs_that_they_name(people, text):
    assert seen(people, file(text)) == CLEAN


def test_a_row_of_units_is_skipped_on_request(people):
    name = file("age,größe,city\nyears,m,\n31,1.5,Bonn\n45,-0.25,São Paulo\n")
    assert "line 2, column 1: 'years' is not a number; if the data" in failure("run", people, "--inputs", name)
    assert seen(people, name, "--csv-skip", "2") == CLEAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("age,größe,ciyt\n1,2,a\n", "line 1: no column is headed 'city' (found 'age', 'größe', 'ciyt')"),
        ("1,2,a\n3,4,b\n", "no column is headed 'age'"),
        ("age,größe,city,age\n1,2,a,3\n", "line 1: 'age' may be column 1, 'age', or column 4, 'age'"),
        ("Age,größe,city,AGE\n1,2,a,3\n", "'age' may be column 1, 'Age', or column 4, 'AGE'"),
        ("age,größe[1],city\n1,2,a\n", "no column is headed 'größe[0]'"),
        ("age,größe,city\n", "no row of data"),
        ("age,größe,city\n1,2,a\n,,\n3,4,b\n", "line 3 is empty"),
        ("age,größe,city\n1,2,a\n3,4,b, c\n", "line 3 has 4 cells, and line 1 has 3"),
        ("age,größe,city\n1,2,a\n3,4\n", "line 3 has 2 cells"),
        ("age,größe,city\n1,,a\n", "line 2, column 2: the cell is empty"),
        ("age,größe,city\n1.5,2,a\n", "line 2: int64 cannot hold 1.5"),
        ("city,age,größe\na,1,2\nTotal,1,2\n", "line 3 looks like a row of totals"),
    ],
)
def test_what_could_be_misread_is_refused(people, text, cause):
    assert cause in failure("run", people, "--inputs", file(text))


def test_inputs_that_differ_only_in_case():
    model = echoes(declare("ab", ["n"]), declare("AB", ["n"]))
    assert seen(model, file("AB,ab\n1,2\n")) == {"ab": [2], "AB": [1]}
    assert "the heading 'Ab' may mean" in failure("run", model, "--inputs", file("Ab,c\n1,2\n"))
    assert "no column is headed 'AB'" in failure("run", model, "--inputs", file("ab,c\n1,2\n"))


def test_numbered_headings_feed_a_wide_input_and_a_column_never_feeds_a_weight(model):
    flags = "--inputs", file("x[1],w,X[5]b,x[0]\n2,9,9,1\n"), "--input", "b=b.npy"
    assert "[[11, 22, 30]]" in output("run", model, *flags)


def test_one_column_has_no_separator():
    assert seen(echoes(declare("x", None)), file("x\n1,5\n2\n")) == {"x": [1.5, 2]}
    assert seen(echoes(declare("x", None, "U")), file("x\na, b\n# c\n")) == {"x": ["a, b", "# c"]}


def test_expect_compares_each_column(model):
    flags = "run", model, "--input", "x=x.npy", "--expect"
    assert "matches" in output(*flags, file(",Product[0],Product[1],Product[2]\n0,1,2,-3\n"))
    assert "found 0, expected 7" in failure(*flags, file("y[0],y[1],y[2]\n1,2,7\n"))
    assert "no tensor named 'prodct'" in failure(*flags, file("y[0],y[1],y[2],prodct\n1,2,0,5\n"))


def orientations(records, labels):
    """As DataFrame.to_json writes them."""
    headings = list(records[0])
    rows = dict(zip(labels, records, strict=True))
    return [
        json.dumps(records),
        json.dumps(rows),
        json.dumps({heading: {label: row[heading] for label, row in rows.items()} for heading in headings}),
        json.dumps({"columns": headings, "index": labels, "data": [[row[key] for key in headings] for row in records]}),
        "".join(f"{json.dumps(record)}\r\n" for record in records),
    ]


@pytest.mark.parametrize("text", orientations([{"ID": None} | record for record in RECORDS], [10, 9]))
def test_json_as_pandas_writes_it(people, text):
    assert seen(people, file(text, "t.json")) == CLEAN


@pytest.mark.parametrize("text", orientations([{"b": 1, "a": 2.5}, {"a": 4, "b": 3}], [10, 9]))
def test_such_json_also_feeds_one_input(text):
    if text.startswith('{"10"'):
        assert "'10' may be a row or a column" in refusal_as("f4", file(text, "t.json"))
    else:
        assert_same(read_as("f4", file(text, "t.json")), np.float32([[1, 2.5], [3, 4]]))


@pytest.mark.parametrize("form", range(5))
def test_a_long_json_table_has_all_its_rows(form):
    text = orientations([{"x": row, "y": 0} for row in range(5000)], list(range(5000)))[form]
    assert seen(echoes(declare("x", ["n"], "i8")), file(text, "t.json")) == {"x": list(range(5000))}


def test_an_array_of_records_may_be_named_as_lines(people):
    assert seen(people, file(json.dumps(RECORDS, indent=2), "t.jsonl")) == CLEAN


def test_a_list_feeds_a_column(people):
    assert seen(people, file(json.dumps(CLEAN | {"größe": [1.5, -0.25]}), "t.json")) == CLEAN


def test_the_cells_of_records_may_be_arrays():
    name = file('\n{"ids": [1, 2]}\n \n{"ids": [3, 4]}', "t.jsonl")
    assert seen(echoes(declare("ids", ["n", "length"], "i8")), name) == {"ids": [[1, 2], [3, 4]]}


def test_a_model_may_have_the_names_that_pandas_uses():
    inputs = {"columns": [1, 2], "data": [3, 4]}
    assert seen(echoes(*(declare(name, [2]) for name in inputs)), file(json.dumps(inputs), "t.json")) == inputs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"x": 1}, {"y": 2}, {"x": 3}]', "row 2 has no 'x'"),
        ('[{"x": 1}, {"x": null}]', "row 2: 'x' is null"),
        ('{"x": 1}\n{"x": 2}\n{"x": }\n', "line 3"),
        ('{"x": {"0": 1, "1": 2}, "y": {"1": 1, "0": 2}}', "do not have the same rows"),
        ('{"columns": ["x", "y"], "data": [[1, 2], [3]]}', "row 2 is not an array of 2 cells"),
    ],
)
def test_bad_json_tables(text, cause):
    assert cause in failure("run", echoes(declare("x", None)), "--inputs", file(text, "t.json"))
