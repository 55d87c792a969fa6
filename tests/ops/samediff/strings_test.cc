#include "tests/support/tensors.h"

namespace flatrun::test {

namespace {

using enum DType;

Tensor strings(const Shape& shape, const std::vector<std::string>& values) { return Tensor::of(shape, values); }

}  // namespace

TEST_CASE("compat_string_split keeps empty tokens, and compat_sparse_to_dense lays them out") {
  const std::vector<Tensor> sparse =
      evaluate("compat_string_split", {strings({2}, {"a--b-c--", "d"}), strings({}, {"--"})});
  check_equal(sparse.at(0), i64({8}, {0, 0, 0, 1, 0, 2, 1, 0}));
  check_equal(sparse.at(1), strings({4}, {"a", "b-c", "", "d"}));
  check_equal(op("compat_sparse_to_dense", {sparse[0], i64({2}, {2, 3}), sparse[1]}),
              strings({2, 3}, {"a", "b-c", "", "d", "", ""}));
  check_equal(evaluate("split_string", {strings({}, {"a b"}), strings({}, {" "})}).at(1), strings({2}, {"a", "b"}));
  check_refused("compat_string_split", {strings({}, {"a"}), strings({}, {""})}, {}, "must not be empty");
  check_refused("compat_string_split", {f32({}, {1}), strings({}, {" "})}, {}, "expected strings");
}

TEST_CASE("compat_sparse_to_dense checks its coordinates, and the last write wins") {
  const Tensor places = i32({3, 1}, {2, 0, 2});
  const Tensor values = f32({3}, {1, 2, 3});
  check_equal(op("compat_sparse_to_dense", {places, i32({1}, {3}), values, f32({}, {9})}), f32({3}, {2, 9, 3}));
  check_refused("compat_sparse_to_dense", {places, i32({1}, {2}), values}, {}, "index 2");
}

TEST_CASE("strings can be moved and compared, but not computed on") {
  const Tensor x = strings({2, 2}, {"b", "a", "", "b"});
  check_equal(op("identity", {x}), x);
  check_equal(op("transpose", {x}), strings({2, 2}, {"b", "", "a", "b"}));
  check_equal(op("gather", {x, i32({1}, {1})}), strings({1, 2}, {"", "b"}));
  check_equal(op("concat", {strings({}, {"y"}), strings({1}, {"x"})}, {.ints = {0}}), strings({2}, {"y", "x"}));
  check_equal(op("equals", {x, strings({}, {"b"})}), bools({2, 2}, {1, 0, 0, 1}));
  check_equal(op("less", {x, strings({}, {"ab"})}), bools({2, 2}, {0, 1, 1, 0}));
  check_equal(evaluate("unique", {x}).at(0), strings({3}, {"b", "a", ""}));
  check_refused("gather", {x, i32({1}, {2})}, {}, "index 2");
  check_error([&] { op("add", {x, x}); }, "computing on strings", ErrorKind::kUnsupported);
}

TEST_CASE("cast writes numbers as text, and reads them back") {
  constexpr int kUtf8 = 50;
  const Tensor x = f32({4}, {0.1, -3, -kInf, kNan});
  const Tensor written = op("cast", {x}, {.ints = {kUtf8}});
  check_equal(written, strings({4}, {"0.1", "-3", "-INF", "NaN"}));
  check_equal(op("to_float32", {written}), x);
  const Tensor integers = op("to_int64", {strings({2}, {"+9007199254740993", "-2.7e1"})});
  check_equal(op("cast", {integers}, {.ints = {kUtf8}}), strings({2}, {"9007199254740993", "-27"}));
  check_refused("to_int32", {strings({}, {"1x"})}, {}, "cannot read '1x' as a number");
}

TEST_CASE("a model follows the strings and indices of each run") {
  const Model model = GraphBuilder()
                          .input("words", kString)
                          .input("at", kInt32)
                          .op("add", {"at", "at"}, {"twice"})
                          .op("gather", {"words", "twice"}, {"picked"})
                          .op("reverse", {"picked"}, {"y"}, {.ints = {0}})
                          .build();
  const auto run = [&](const Tensor& words, const Tensor& at) {
    return model.run({{"words", words}, {"at", at}}).at("y");
  };
  check_equal(run(strings({3}, {"a", "b", "c"}), i32({2}, {0, 1})), strings({2}, {"c", "a"}));
  check_equal(run(strings({3}, {"a", "b", "z"}), i32({2}, {0, 1})), strings({2}, {"z", "a"}));
  check_equal(run(strings({3}, {"a", "b", "z"}), i32({2}, {1, 1})), strings({2}, {"z", "z"}));
}

}  // namespace flatrun::test
