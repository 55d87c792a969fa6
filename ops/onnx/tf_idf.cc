// TfIdfVectorizer, which counts the n-grams of a pool in rows of tokens.
#include <algorithm>

#include "ops/expr/selection.h"
#include "ops/expr/strings.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

// The tokens of the input and of the pool, as int64 numbers that are equal where the tokens are.
struct Tokens {
  Value rows;
  Value pool;
};

Tokens read_tokens(const Call& op) {
  const Value x = op.input(0);
  require(x.rank() == 1 || x.rank() == 2, "expected a vector or a matrix of tokens, found {}", x.shape());
  if (x.dtype() != DType::kString) {
    return {with_rank(as_indices(x), 2), int64s(op.program(), op.ints_attr("pool_int64s"))};
  }
  require(has_attr(op, "pool_strings"), "the attribute 'pool_strings' is missing");
  const Strings pool = strings_attr(op, "pool_strings");
  const Int pool_size = std::ssize(pool);
  const Value all = concat({string_constant(op.program(), {pool_size}, pool), flatten(x)}, 0);
  const Values numbers = split(first_equal_rows(unsqueeze(all, {1})), 0, {pool_size, x.size()});
  return {with_rank(reshape(numbers[1], x.shape()), 2), numbers[0]};
}

// For each row, start and spacing, the number of the n-gram of `grams` [count, n] that lies there, or else their count.
Value find_grams(Value rows, Value grams, Int most_skips) {
  Program& program = rows.program();
  const Int length = rows.extent(1);
  const Int count = grams.extent(0);
  const Int n = grams.extent(1);
  const Int spacings = n == 1 ? 1 : std::min(most_skips, (length - 1) / (n - 1) - 1) + 1;
  const Value offsets = unsqueeze(iota(program, spacings) + 1, {1}) * iota(program, n);
  const Value places = reshape(unsqueeze(iota(program, length), {1, 2}) + offsets, {-1, n});
  const Value candidates = reshape(gather(rows, minimum(places, length - 1), 1), {-1, n});
  // With the pool put first, a candidate that is in it has its first occurrence there.
  const Value firsts = slice(first_equal_rows(concat({grams, candidates}, 0)), 0, count, candidates.extent(0));
  return where(take(places, 1, n - 1) < length, minimum(reshape(firsts, {rows.extent(0), places.extent(0)}), count),
               count);
}

// The pool holds the 1-grams, then the 2-grams, and so on. `columns` says where each is counted.
Value count_grams(const Call& op, const Ints& columns, Int width) {
  const auto [rows, pool] = read_tokens(op);
  const Int shortest = op.int_attr("min_gram_length");
  const Int longest = op.int_attr("max_gram_length");
  const Int most_skips = op.int_attr("max_skip_count");
  require(shortest > 0 && longest >= shortest && most_skips >= 0,
          "cannot count n-grams of {} to {} tokens with {} skips", shortest, longest, most_skips);
  const Ints bounds = join(op.ints_attr("ngram_counts"), {pool.size()});
  require(bounds[0] >= 0 && std::ranges::is_sorted(bounds), "ngram_counts must be ascending offsets into the pool");

  // One more column takes what is not in the pool.
  Value counts = full(op.program(), {DType::kFloat32, {rows.extent(0), checked_add(width, 1)}}, 0);
  for (Int n = 1, first = 0; n < std::ssize(bounds); ++n) {
    const Int tokens = bounds[n] - bounds[n - 1];
    const Int count = tokens / n;
    require(tokens % n == 0, "{} tokens of the pool do not make {}-grams", tokens, n);
    require(first + count <= std::ssize(columns), "the pool has more n-grams than the {} indexes", columns.size());
    const Ints targets = join(pick(columns, axis_range(first, first + count)), {width});
    first += count;
    if (count == 0 || n < shortest || n > std::min(longest, rows.extent(1))) continue;
    const Value found = find_grams(rows, reshape(slice(pool, 0, bounds[n - 1], tokens), {count, n}), most_skips);
    const Value ones = full(op.program(), {DType::kFloat32, found.shape()}, 1);
    counts = scatter_elements(counts, gather(int64s(op.program(), targets), found, 0), ones, 1, BinaryOp::kAdd);
  }
  return slice(counts, 1, 0, width);
}

Value tf_idf(const Call& op) {
  const std::string mode = op.string_attr("mode");
  require(mode == "TF" || mode == "IDF" || mode == "TFIDF", "the mode must be TF, IDF or TFIDF, found '{}'", mode);
  const Ints columns = op.ints_attr("ngram_indexes");
  require(!columns.empty() && std::ranges::min(columns) >= 0, "ngram_indexes must not be empty or negative");
  const Int width = checked_add(std::ranges::max(columns), 1);
  Value y = count_grams(op, columns, width);
  if (mode == "IDF") y = minimum(y, 1);
  // Weights follow the pool's order, as the standard says. Its reference code goes by the result's columns instead.
  if (has_attr(op, "weights") && mode != "TF") {
    const Value weights = float_vector_attr(op, "weights");
    require(weights.size() == std::ssize(columns), "{} n-grams need as many weights, found {}", columns.size(),
            weights.size());
    y = y *
        scatter_elements(full(op.program(), {DType::kFloat32, {width}}, 0), int64s(op.program(), columns), weights, 0);
  }
  return op.input(0).rank() == 1 ? flatten(y) : y;
}

}  // namespace

void add_tf_idf(Ops& ops) { ops.add("TfIdfVectorizer", tf_idf); }

}  // namespace flatrun::ops::onnx
