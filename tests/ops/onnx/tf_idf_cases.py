from tests.ops.onnx.case import HUGE, Case, f32, i32, i64, integers

# The 1-grams 0 and 2, the 2-grams (0, 1) and (2, 2), and the 3-gram (1, 0, 2).
POOL = {"pool_int64s": [0, 2, 0, 1, 2, 2, 1, 0, 2], "ngram_counts": [0, 2, 6], "ngram_indexes": [4, 0, 1, 3, 2]}
WEIGHTS = [0.5, 2.0, 3.0, 4.0, 5.0]
ROWS = integers(3, 12, low=0, high=4)


def counting(tokens, shortest, longest, skips, mode="TF", **options):
    lengths = {"min_gram_length": shortest, "max_gram_length": longest, "max_skip_count": skips}
    return Case("TfIdfVectorizer", tokens, mode=mode, **lengths, **{**POOL, **options})


CASES = [
    counting(ROWS, 1, 3, 0),
    counting(ROWS, 1, 3, 3),
    counting(ROWS[0], 2, 2, 20),
    counting(i64([0, 0, 1]), 1, 2, 0, "IDF", weights=WEIGHTS, expect=f32([0, 3, 0, 0, 0.5])),
    counting(i64([0, 0, 1]), 1, 2, 0, "TFIDF", weights=WEIGHTS, expect=f32([0, 3, 0, 0, 1])),
    counting(i64([2, 2, 2]), 1, HUGE, HUGE, expect=f32([3, 0, 0, 3, 0])),
    counting(i32([]), 1, 3, 0, expect=f32([0, 0, 0, 0, 0])),
    counting(ROWS, 2, 1, 0, error="cannot count n-grams"),
    counting(ROWS, 1, 3, 0, ngram_counts=[0, 3, 6], error="do not make 2-grams"),
    counting(ROWS, 1, 3, 0, ngram_counts=[0, 12], error="must be ascending offsets into the pool"),
    counting(ROWS, 1, 3, 0, ngram_indexes=[0], error="more n-grams than"),
    counting(ROWS, 1, 3, 0, "IDF", weights=[1.0], error="need as many weights"),
]
