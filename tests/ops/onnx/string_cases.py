import numpy as np
from onnx import TensorProto

from tests.ops.onnx.case import INF, Case, f32, i64


def utf8(strings):
    return np.char.encode(strings, "utf-8")


WORDS = ["The", "Élan", "of", "the", "Río"]

CASES = [
    Case("StringConcat", [["a"], ["é"]], ["", "bc"], expect=utf8([["a", "abc"], ["é", "ébc"]])),
    Case("StringConcat", ["a"], f32([1]), error="expected strings"),
    Case(
        "StringSplit",
        ["a::b::", "c"],
        delimiter="::",
        outputs=2,
        expect=[utf8([["a", "b", ""], ["c", "", ""]]), i64([3, 1])],
    ),
    Case("StringSplit", "a,b,c", delimiter=",", maxsplit=1, outputs=2, expect=[utf8(["a", "b,c"]), i64(2)]),
    Case("StringSplit", [" a \t b ", " "], outputs=2, expect=[utf8([["a", "b"], ["", ""]]), i64([2, 0])]),
    Case("StringSplit", [" a  b c "], maxsplit=1, outputs=2, expect=[utf8([["a", "b c"]]), i64([2])]),
    Case("StringNormalizer", WORDS, stopwords=["THE", "élan"], expect=utf8(["of", "Río"])),
    Case(
        "StringNormalizer",
        [WORDS],
        stopwords=["the"],
        is_case_sensitive=1,
        case_change_action="UPPER",
        expect=utf8([["THE", "ÉLAN", "OF", "RÍO"]]),
    ),
    Case("StringNormalizer", ["a"], stopwords=["a"], case_change_action="LOWER", expect=utf8([""])),
    Case("StringNormalizer", WORDS, locale="tr_TR", error="the locale 'tr_TR' is not supported"),
    Case("StringNormalizer", [WORDS, WORDS], error="expected a vector or a row"),
    Case(
        "TfIdfVectorizer",
        ["b", "a", "b", "c"],
        mode="TF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=0,
        pool_strings=["b", "z", "a", "b"],
        ngram_counts=[0, 2],
        ngram_indexes=[0, 1, 2],
        expect=f32([2, 0, 1]),
    ),
    # Other ops move and compare strings.
    Case("Equal", [["a"], ["b"]], ["b", "a"], expect=np.array([[False, True], [True, False]])),
    Case("Where", [True, False], ["a", "b"], "c", expect=utf8(["a", "c"])),
    Case("Gather", WORDS, i64([-1, 0]), expect=utf8(["Río", "The"])),
    Case("Unique", ["b", "a", "b"], outputs=2, expect=[utf8(["a", "b"]), i64([1, 0])]),
    Case("Cast", ["1e3", "+inf", "-0.5"], to=TensorProto.FLOAT, expect=f32([1000, INF, -0.5])),
    Case("StringNormalizer", ["a"], stopwords=[1], error="'stopwords' must be a list of strings"),
]
