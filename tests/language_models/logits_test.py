"""Every architecture in every style gives the reference's logits, whoever keeps the cache."""

import pytest

import flatrun
from tests.language_models.architectures import ARCHITECTURES, CONTEXT
from tests.language_models.exports import STYLES
from tests.language_models.reading import KEEPERS, PADDING, check_logits, load, random_text, read

each_architecture = pytest.mark.parametrize("name", ARCHITECTURES)
each_style = pytest.mark.parametrize("style", STYLES)
each_keeper = pytest.mark.parametrize("keeper", KEEPERS)

TEXT = random_text(24)
PROMPT_THEN_TOKENS = [0, *range(9, 25)]


def check(model, name, keeper, texts=(TEXT,), cuts=PROMPT_THEN_TOKENS, precision="float32"):
    check_logits(read(model, KEEPERS[keeper](model), texts, cuts), name, texts, precision)


@each_architecture
@each_style
@each_keeper
def test_a_text_may_be_cut_anywhere(name, style, keeper):
    model = load(name, style)
    for cuts in [PROMPT_THEN_TOKENS, [0, 24], range(25), range(0, 25, 4), [0, 2, 3, 10, 11, 12, 19, 24]]:
        check(model, name, keeper, cuts=cuts)


@each_architecture
@each_style
@pytest.mark.parametrize("precision", ["float16", "int4", "int4_int8"])
def test_low_precision(name, style, precision):
    model = load(name, style, precision)
    for keeper in KEEPERS:
        check(model, name, keeper, precision=precision)


@each_architecture
@each_keeper
def test_a_batch_that_is_padded_on_the_left(name, keeper):
    texts = [(PADDING,) * count + random_text(24 - count, seed=count) for count in (3, 0, 8)]
    check(load(name, "concat", threads=2), name, keeper, texts)


@pytest.mark.parametrize(
    ("name", "style"),
    [("gpt2", "concat"), *((name, style) for name in ARCHITECTURES for style in ("group_query", "scatter"))],
)
@each_keeper
def test_a_batch_whose_prompts_are_padded_on_the_right(name, style, keeper):
    """Where the cache's shape gives the positions, padding would count among them."""
    texts = [random_text(9 - count, seed=count) + (PADDING,) * count + TEXT[9:] for count in (3, 0, 8)]
    check(load(name, style, threads=2), name, keeper, texts)


@each_style
def test_tokens_up_to_the_end_of_the_context(style):
    """The cache outgrows its room many times, and the first template's range of lengths once."""
    check(load("llama", style), "llama", "session", [random_text(CONTEXT)], range(CONTEXT + 1))


@each_style
@each_keeper
def test_long_pieces_with_a_sliding_window(style, keeper):
    check(load("gemma", style, threads=2), "gemma", keeper, [random_text(300)], [0, 97, 194, 291, *range(292, 301)])


@each_architecture
@each_style
def test_without_optimizing(name, style):
    check(load(name, style, optimize=False), name, "session", [TEXT[:8]], [0, 5, 6, 7, 8])


@each_style
@pytest.mark.parametrize("precision", ["float32", "float16", "int4"])
def test_after_saving_and_loading(style, precision):
    load("qwen", style, precision).save("saved.fb")
    check(flatrun.load("saved.fb", threads=1), "qwen", "session", precision=precision)
