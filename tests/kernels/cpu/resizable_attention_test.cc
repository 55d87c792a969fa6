// One attention kernel for all lengths gives what the plain kernel does for each.
#include <catch2/generators/catch_generators.hpp>

#include "kernels/cpu/resizable/kernels.h"
#include "ops/primitives/attention.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using ops::Attention;
using Sample = kernels::ResizableRequest::Sample;

constexpr Int kDepth = 20;

Shape cache_shape(Int length) { return {2, 2, length, kDepth}; }

// Six heads on one cache of two, which is both their keys and their values.
Sample attention_at(Int length, Int queries, const std::function<void(Attention::View&)>& edit = {}) {
  const Shape heads{2, 6, queries, kDepth};
  Attention::View cache{{2, 6, length, kDepth}, row_major_strides(cache_shape(length)), 0, 3};
  if (edit) edit(cache);
  const Attention attention{
      .views = {{{heads, row_major_strides(heads)}, cache, cache}}, .scale = 0.3, .hidden_score = -kInf};
  const TensorType stored{DType::kFloat32, cache_shape(length)};
  const ops::Types inputs{
      {DType::kFloat32, heads}, stored, stored, {DType::kFloat32, {}}, {DType::kBool, {2, 1, queries, cache.shape[2]}}};
  return {attention, inputs, {attention.infer(inputs)}};
}

std::optional<kernels::Kernel> kernel_for(const std::function<Sample(Int)>& sample) {
  return kernels::cpu::resizable::make_kernel({.lengths = {7, 300, 601},
                                               .samples = {sample(7), sample(300), sample(601)},
                                               .threads = 2,
                                               .input_is_cache = {false, true, true, false, false}});
}

}  // namespace

TEST_CASE("attention reads a cache that has room to grow") {
  const Int queries = GENERATE(1, 17);
  const std::optional kernel = kernel_for([&](Int length) { return attention_at(length, queries); });
  if (!kernel) throw std::logic_error("the kernel declines");
  Random random(1);
  kernels::ThreadPool threads(2);
  Tensor scratch(DType::kUInt8, {static_cast<Int>(kernel->scratch_bytes)});
  for (const auto& [length, room] : {std::pair<Int, Int>{7, 7}, {8, 64}, {257, 300}, {601, 1024}}) {
    const Sample sample = attention_at(length, queries);
    Tensor roomy = random.f32(cache_shape(room));
    const Tensor cache = Tensor::from_strided(DType::kFloat32, cache_shape(length), row_major_strides(roomy.shape()),
                                              roomy.values<float>().data());
    std::vector inputs{random.f32(sample.inputs[0].shape), cache, cache, f32({}, {0}),
                       random.tensor(DType::kUInt8, sample.inputs[4].shape, 0, 4).to(DType::kBool)};
    const Formula formula = [&](const ops::Values& x) { return ops::Values{emit(sample.primitive, x)}; };
    const Tensor expected = run_formula(formula, inputs, {.optimize = false}).results[0];

    Tensor found(DType::kFloat32, expected.shape());
    const std::array<void*, 5> sources{inputs[0].data(), roomy.data(), roomy.data(), inputs[3].data(),
                                       inputs[4].data()};
    const std::array<void*, 1> results{found.data()};
    kernel->run({sources, results, static_cast<std::byte*>(scratch.data()), threads, nullptr, {length, room}});
    check_close(found, expected);
  }
}

TEST_CASE("attention declines a view of a cache that spare room would break") {
  const auto accepts = [](const std::function<void(Attention::View&)>& edit) {
    return kernel_for([&](Int length) { return attention_at(length, 1, edit); }).has_value();
  };
  CHECK(accepts([](Attention::View& view) { view.shape[2] = 3; }));
  // The last rows.
  CHECK(!accepts([](Attention::View& view) { view.offset = (std::exchange(view.shape[2], 3) - 3) * kDepth; }));
  // The rows of both heads, as one.
  CHECK(!accepts([](Attention::View& view) {
    view.shape[2] *= 2;
    view.group = 6;
  }));
}

}  // namespace flatrun::test
