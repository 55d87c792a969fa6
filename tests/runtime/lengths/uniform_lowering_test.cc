// A program that was generalised from three lengths must give, at every other, what lowering it afresh gives.
#include "runtime/lengths/uniform_lowering.h"

#include <stdexcept>

#include "kernels/journal.h"
#include "ops/primitives/write_rows.h"
#include "runtime/execute/variable_space.h"
#include "runtime/lengths/resizable_program.h"
#include "runtime/passes/passes.h"
#include "runtime/plan/resizable_plan.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;
using namespace runtime;

constexpr Samples<Int> kLengths{3, 52, 103};

// The inputs are x [2, length, 4] and a row [2, 1, 4].
std::vector<Tensor> inputs_for(Int length) {
  Random random(length);
  return {random.f32({2, length, 4}), random.f32({2, 1, 4})};
}

template <class T>
const T& present(const std::optional<T>& value) {
  if (!value) throw std::logic_error("the optional is empty");
  return *value;
}

Value length_of(Value x) { return int64s(x.program(), {x.extent(1)}); }

class Generalized {
 public:
  explicit Generalized(Formula formula) : formula_(std::move(formula)) {
    Samples<std::unique_ptr<Program>> lowered = programs(Folding::kWeights);
    for (std::size_t i = 0; i < lowered.size(); ++i) {
      lowered[i]->keep_history();
      for (const Tensor& input : inputs_for(kLengths[i])) lowered[i]->input(input.type());
      lowered[i]->outputs = formula_(Values(lowered[i]->inputs));
    }
    const auto proof = UniformLowering::prove(kLengths, {lowered[0].get(), lowered[1].get(), lowered[2].get()});
    if (!proof) return;
    const Samples<std::unique_ptr<Program>> optimized = programs(Folding::kWeights);
    for (std::size_t i = 0; i < optimized.size(); ++i) {
      optimized[i]->outputs = proof->restate(i, lowered[i]->outputs, *optimized[i]);
      optimized[i]->prune();
      passes::optimize(*optimized[i], /*for_gpu=*/false);
    }
    program_ = ResizableProgram::fit(kLengths, {optimized[0].get(), optimized[1].get(), optimized[2].get()});
  }

  bool exists() const { return program_.has_value(); }

  void check_plans_for_each_length() const {
    for (const Int length : {3, 4, 8, 64, 65, 77, 103}) {
      Program program(backend_.evaluator(), Folding::kWeights);
      present(program_).emit_for_one_length(length, program);
      check(make_plan(program, backend_), length);
    }
  }

  std::optional<Plan> resizable_plan() const {
    const Samples<std::unique_ptr<Program>> samples = programs(Folding::kNone);
    for (std::size_t i = 0; i < samples.size(); ++i) present(program_).emit_as_sample(kLengths[i], *samples[i]);
    return make_resizable_plan(kLengths, {samples[0].get(), samples[1].get(), samples[2].get()}, backend_);
  }

  void check_one_plan_for_all_lengths() const {
    const std::optional<Plan> plan = resizable_plan();
    for (const Int length : {3, 4, 8, 64, 65, 77, 103}) check(present(plan), length);
  }

  void execute(const Plan& plan, const std::vector<void*>& data, const kernels::Growth& growth) const {
    const RunOptions unlimited;
    VariableSpace(backend_).execute(plan, data, RunControl(unlimited), growth);
  }

 private:
  Samples<std::unique_ptr<Program>> programs(Folding folding) const {
    const auto make = [&] { return std::make_unique<Program>(backend_.evaluator(), folding); };
    return {make(), make(), make()};
  }

  void check(const Plan& plan, Int length) const {
    CAPTURE(length);
    std::vector<Tensor> tensors = inputs_for(length);
    const Outcome expected = run_formula(formula_, tensors, {.threads = 1, .optimize = false});
    for (const Tensor& result : expected.results) tensors.emplace_back(result.dtype(), result.shape());
    std::vector<void*> data;
    data.reserve(tensors.size());
    for (Tensor& each : tensors) data.push_back(each.data());
    execute(plan, data, {.length = length, .room = length});
    for (std::size_t i = 0; i < expected.results.size(); ++i)
      check_close(tensors[plan.input_count + i], expected.results[i]);
  }

  Backend backend_{{.threads = 2}};
  Formula formula_;
  std::optional<ResizableProgram> program_;
};

// Beside the update of a cache, which a resizable plan must have.
void check_resizable(const std::function<Value(Value positions)>& mask) {
  const Generalized generalized(
      [&](const Values& in) { return Values{concat(in, 1), mask(iota(in[0].program(), in[0].extent(1) + 1))}; });
  generalized.check_plans_for_each_length();
  generalized.check_one_plan_for_all_lengths();
}

TEST_CASE("shapes may be read and computed with") {
  Generalized([](const Values& in) {
    const Value shape = concat({length_of(in[0]) * 2, int64s(in[0].program(), {-1})}, 0);
    const Value rows = reshape(in[0], where(equal(shape, -1), 4, shape).read_ints());
    const Value table = in[0].program().constant(counting(DType::kFloat32, {300, 4}));
    const Value scores = matmul(rows + slice(table, 0, 1, rows.extent(0)), transposed(rows));
    return Values{softmax(scores / cast(length_of(in[0]), DType::kFloat32), -1), minimum(length_of(in[0]), 200)};
  }).check_plans_for_each_length();
}

TEST_CASE("any function of the length may be data") {
  Generalized([](const Values& in) {
    const Value odd = binary(BinaryOp::kFloorMod, length_of(in[0]), 2);
    return Values{where(equal(length_of(in[0]), 77), in[0], cast(odd, DType::kFloat32))};
  }).check_plans_for_each_length();
}

TEST_CASE("what is read must be proved a polynomial") {
  const auto branching_on = [](const std::function<Value(Value)>& condition) {
    return Generalized(
        [&](const Values& in) { return Values{condition(length_of(in[0])).read_int() != 0 ? -in[0] : in[0] + 1}; });
  };
  CHECK(branching_on([](Value n) { return n > 2; }).exists());
  CHECK(branching_on([](Value n) { return equal(n * 6 / 3, n + n); }).exists());
  // Each of these is the same at all three samples.
  CHECK(!branching_on([](Value n) { return equal(n, 77); }).exists());
  CHECK(!branching_on([](Value n) { return (n > 60) & (n < 70); }).exists());
  CHECK(!branching_on([](Value n) { return binary(BinaryOp::kFloorMod, n, 16) > 0; }).exists());
  CHECK(!branching_on([](Value n) { return cast(n - 77, DType::kBool); }).exists());
  CHECK(!branching_on([](Value n) { return (n - 3) * (n - 52) * (n - 103); }).exists());
}

TEST_CASE("sizes that an op rounds or clamps are not generalised") {
  const auto taking = [](const std::function<Int(Int)>& count) {
    return Generalized([&](const Values& in) { return Values{slice(in[0] + 1, 1, 1, count(in[0].extent(1)))}; });
  };
  CHECK(taking([](Int n) { return n - 1; }).exists());
  CHECK(!taking([](Int n) { return n / 2 + 1; }).exists());
  CHECK(!taking([](Int n) { return std::min<Int>(n - 1, 64); }).exists());
}

TEST_CASE("a slice that is empty at the samples alone is not generalised") {
  CHECK(!Generalized([](const Values& in) {
           const Value table = in[0].program().constant(counting(DType::kFloat32, {60}));
           return Values{slice(table, {clamped_range(60, in[0].extent(1) + 20, 2 * in[0].extent(1), 1)})};
         }).exists());
}

TEST_CASE("a range that is empty at the samples alone is not generalised") {
  CHECK(!Generalized([](const Values& in) {
           const Value n = length_of(in[0]);
           const Int count = (n * 50).read_int() - (n * n + 300).read_int();
           return Values{iota(n.program(), std::max<Int>(count, 0))};
         }).exists());
}

TEST_CASE("an empty constant beside a square is no obstacle") {
  Generalized([](const Values& in) {
    const Value n = length_of(in[0]);
    const Value shape = concat({n * n, full(n.program(), {DType::kInt64, {(n * n).read_int() > 0 ? 0 : 1}}, 1)}, 0);
    return Values{broadcast_to(n, shape.read_ints())};
  }).check_plans_for_each_length();
}

TEST_CASE("masks are made by one plan at every length") {
  const auto end_of = [](Value positions) { return int64s(positions.program(), {positions.size()}); };
  check_resizable([&](Value p) { return where(p > end_of(p) - 3, exp(to_float(p) * 0.01) * 2 + 1, -1); });
  check_resizable([](Value p) { return unsqueeze(p, {1}) >= p; });
  check_resizable([](Value p) { return transposed(stack({p, flip(p, {0}), p * p}, 0)); });
  check_resizable([](Value p) { return pad(slice(p, 0, p.size() - 2, 2), {p.size()}, {1}, scalar_like(p, 7)); });
  check_resizable([](Value p) { return sum(broadcast_to(p, {3, p.size()}) * 2, {1}); });
  check_resizable([](Value p) { return gather(p * 3, -1 - p, 0, Negatives::kWrap); });
  check_resizable([](Value p) { return scatter_nd(p * 2, unsqueeze(flip(p, {0}), {1}), p); });
}

TEST_CASE("a step without a resizable kernel leaves a plan for each length") {
  const Generalized generalized([](const Values& in) {
    const Value cache = concat(in, 1);
    return Values{cache, softmax(cache, 1)};
  });
  CHECK(!generalized.resizable_plan());
  generalized.check_plans_for_each_length();
}

TEST_CASE("a cache with room is updated in place and can be put back") {
  const Generalized generalized([](const Values& in) {
    const Value positions = unsqueeze(concat({length_of(in[0]), length_of(in[0]) - 2}, 0), {1});
    return Values{emit(WriteRows{1, in[0].extent(1) + 1}, {in[0], in[1], positions})};
  });
  generalized.check_one_plan_for_all_lengths();
  const Plan plan = present(generalized.resizable_plan());
  REQUIRE(plan.updates.size() == 1);

  Tensor cache = counting(DType::kFloat32, {2, 6, 4});  // with 3 rows in use, and room for a length of 5
  Tensor row = f32({2, 1, 4}, {-1, -1, -1, -1, -2, -2, -2, -2});
  const auto first_column = [&] { return numbers(Tensor::from_strided(cache.dtype(), {12}, {4}, cache.data())); };
  kernels::Journal journal;
  generalized.execute(plan, {cache.data(), row.data(), cache.data()}, {3, 5, &journal});
  CHECK(first_column() == std::vector<double>{0, 4, 8, -1, 16, 20, 24, -2, 32, 0, 40, 44});
  journal.undo();
  CHECK(first_column()[7] == 28);
}

}  // namespace
}  // namespace flatrun::test
