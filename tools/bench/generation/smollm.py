"""Facts of the benchmark's language model."""

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYERS, CACHED_HEADS, HEAD_SIZE, VOCABULARY = 30, 3, 64, 49152
MATRIX_WEIGHTS = 134_479_872  # each of which a token reads once; the embedding table is also the output layer
CACHE_BYTES_PER_TOKEN = 2 * LAYERS * CACHED_HEADS * HEAD_SIZE * 4  # in float32

# Each input of the cache, with the output that replaces it.
CACHE = {
    f"past_key_values.{layer}.{kind}": f"present.{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")
}
