"""A mistyped name gets the closest one as a suggestion."""

import pytest
from onnx.helper import make_node

from tests.harness.program import declare, failure, make_model, save


def complaint(typed, names):
    model = make_model([make_node("Sum", names, ["total"])], [declare(name, []) for name in names], ["total"])
    return failure("run", save(model), "--input", f"{typed}=1")


@pytest.mark.parametrize("typed", ["imge", "images", "imege", "imgae", "IMAGE"])
def test_a_letter_may_be_missing_extra_wrong_swapped_or_of_another_case(typed):
    assert "did you mean 'image'?" in complaint(typed, ["mask", "image"])


def test_the_closest_name_wins():
    assert "did you mean 'input_ids'?" in complaint("input_id", ["input_idxs", "input_ids", "input_idx"])


@pytest.mark.parametrize(("typed", "name"), [("x", "y"), ("labels", "logits"), ("a" * 500, "a" * 501)], ids=len)
def test_a_distant_or_very_long_name_is_not_offered(typed, name):
    assert "did you mean" not in complaint(typed, [name])
