#include "graph/tensor/split_concat.h"

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

Tensor strings(const Shape& shape, const std::vector<std::string>& values) { return Tensor::of(shape, values); }

}  // namespace

TEST_CASE("split cuts along any axis, and concat undoes it") {
  const MemoryBudget memory;
  for (const DType dtype : numeric_dtypes()) {
    const Tensor whole = counting(dtype, {2, 3});
    const std::vector<Tensor> columns = split(whole, -1, {1, 0, 2}, memory);
    check_equal(columns.at(0), tensor(dtype, {2, 1}, {0, 3}));
    check_equal(columns.at(1), tensor(dtype, {2, 0}, {}));
    check_equal(columns.at(2), tensor(dtype, {2, 2}, {1, 2, 4, 5}));
    check_equal(concat(columns, 1, memory), whole);
    check_equal(concat(split(whole, 0, {1, 1}, memory), 0, memory), whole);
  }
  check_error([&] { split(counting(DType::kInt8, {2, 3}), 0, {1, 2}, memory); }, "do not fit");
  check_error([&] { concat(std::vector{f32({1, 2}, {0, 1}), f32({1, 1}, {2})}, 0, memory); }, "cannot join");
}

TEST_CASE("unstack drops the axis that stack adds") {
  const MemoryBudget memory;
  const Tensor whole = counting(DType::kFloat32, {2, 3});
  const std::vector<Tensor> columns = unstack(whole, 1, memory);
  check_equal(columns.at(2), f32({2}, {2, 5}));
  check_equal(stack(columns, 1, memory), whole);
}

TEST_CASE("a view of rows shares the elements, and keeps them alive") {
  Tensor whole = counting(DType::kInt32, {4, 2});
  const Tensor rows = view_rows(whole, 1, 2);
  CHECK(rows.data() == &whole.values<std::int32_t>()[2]);
  whole = Tensor();
  check_equal(rows, i32({2, 2}, {2, 3, 4, 5}));
  check_equal(view_rows(f32({3, 0}, {}), 1, 2), f32({2, 0}, {}));
}

TEST_CASE("writing rows leaves the others as they were") {
  Tensor numeric = counting(DType::kFloat16, {3, 2});
  write_rows(tensor(DType::kFloat16, {1, 2}, {8, 9}), numeric, 1);
  check_equal(numeric, tensor(DType::kFloat16, {3, 2}, {0, 1, 8, 9, 4, 5}));
  const std::string long_word(100, 'x');
  Tensor words = strings({3}, {"a", "b", "c"});
  write_rows(strings({2}, {long_word, ""}), words, 1);
  check_equal(words, strings({3}, {"a", long_word, ""}));
}

TEST_CASE("rows that do not fit are refused") {
  Tensor whole = counting(DType::kFloat32, {3, 2});
  check_error([&] { view_rows(whole, 2, 2); }, "does not have 2 rows from row 2");
  check_error([&] { view_rows(whole, -1, 1); }, "does not have");
  check_error([&] { view_rows(f32({}, {1}), 0, 0); }, "does not have");
  check_error([&] { write_rows(counting(DType::kFloat32, {2, 2}), whole, 2); }, "does not have");
  check_error([&] { write_rows(counting(DType::kInt32, {1, 2}), whole, 0); }, "expected float32[1, 2]");
  check_error([&] { write_rows(counting(DType::kFloat32, {1, 3}), whole, 0); }, "found float32[1, 3]");
}

}  // namespace flatrun::test
