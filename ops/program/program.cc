#include "ops/program/program.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "graph/base/check.h"
#include "graph/base/interruption.h"
#include "graph/tensor/dtype.h"
#include "ops/primitives/block_quantization.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/indexing.h"
#include "ops/primitives/packing.h"
#include "ops/primitives/quantization.h"
#include "ops/primitives/searching.h"

namespace flatrun::ops {
namespace {

Types types_of(const Values& values) {
  Types types;
  types.reserve(values.size());
  for (const Value value : values) types.push_back(value.type());
  return types;
}

bool only_moves_or_compares(const Primitive& primitive) {
  if (const auto* binary = primitive.as<Binary>()) return is_comparison(binary->op);
  if (const auto* scatter = primitive.as<Scatter>()) return !scatter->combines;
  if (primitive.as<Unique>() != nullptr || primitive.as<TopK>() != nullptr) return true;
  return primitive.takes_any_dtype() && primitive.as<Cast>() == nullptr;
}

// No kernel takes strings. So the primitive is evaluated now, on each string's place in a sorted table of them all.
std::vector<Tensor> evaluate_on_strings(const Evaluator& evaluate, const Primitive& primitive, const Values& operands,
                                        const Types& results) {
  std::vector<Tensor> inputs;
  std::vector<std::string> table;
  for (const Value operand : operands) {
    const Tensor& input = inputs.emplace_back(operand.read());
    if (input.dtype() == DType::kString) std::ranges::copy(input.values<std::string>(), std::back_inserter(table));
  }
  const auto is_before = [](const std::string& a, const std::string& b) {
    note_work(32);
    return a < b;
  };
  std::ranges::sort(table, is_before);
  for (Tensor& input : inputs) {
    if (input.dtype() != DType::kString) continue;
    Tensor places(DType::kInt64, input.shape());
    std::ranges::transform(input.values<std::string>(), places.values<Int>().begin(), [&](const std::string& string) {
      return std::ranges::lower_bound(table, string, is_before) - table.begin();
    });
    input = places;
  }
  std::vector<Tensor> outputs = evaluate(primitive, inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (results[i].dtype != DType::kString) continue;
    Tensor strings(DType::kString, results[i].shape);
    std::ranges::transform(outputs[i].values<Int>(), strings.values<std::string>().begin(),
                           [&](Int place) { return table[place]; });
    outputs[i] = strings;
  }
  return outputs;
}

}  // namespace

void Value::fail_as_absent() { fail(ErrorKind::kInvalidArgument, "a required input is left out"); }

Tensor Value::read() const {
  definition().was_read = true;
  if (is_constant()) return definition().constant->load();
  if (size() == 0) return {dtype(), shape()};
  throw NeedsData(*this);
}

Ints Value::read_ints() const {
  const Tensor ints = read().to(DType::kInt64);
  return {ints.values<Int>().begin(), ints.values<Int>().end()};
}

std::vector<double> Value::read_floats() const {
  const Tensor floats = read().to(DType::kFloat64);
  return {floats.values<double>().begin(), floats.values<double>().end()};
}

Int Value::read_int() const {
  require(size() == 1, "expected one integer, found {}", type());
  return read_ints()[0];
}

double Value::read_float() const {
  require(size() == 1, "expected one number, found {}", type());
  return read_floats()[0];
}

std::optional<double> Value::known_scalar() const {
  if (!is_constant() || size() != 1 || dtype() == DType::kString) return std::nullopt;
  const double number = read_float();
  if (is_integer(dtype()) && std::abs(number) >= 0x1p53) return std::nullopt;
  return number;
}

Value Value::operand(std::size_t index) const { return definition().producer->inputs.at(index); }

Value Program::define(TensorType type) {
  return Value(&definitions_.emplace_back(this, value_count(), std::move(type)));
}

Value Program::input(const TensorType& type) { return inputs.emplace_back(define(type)); }

Value Program::constant(ConstantPtr constant) {
  given_elements_ += element_count(constant->type.shape);
  return define(std::move(constant));
}

Value Program::define(ConstantPtr constant) {
  const Value value = define(constant->type);
  value.definition().constant = std::move(constant);
  return value;
}

Values Program::emit(const Primitive& primitive, const Values& operands) {
  const Types types = types_of(operands);
  const bool on_strings = std::ranges::count(types, DType::kString, &TensorType::dtype) > 0;
  require_supported(!on_strings || only_moves_or_compares(primitive), "computing on strings is not supported");
  const Types results = primitive.infer(types);
  for (const TensorType& result : results) element_count(result.shape);

  if (on_strings) {
    Values constants;
    for (const Tensor& result : evaluate_on_strings(evaluator_, primitive, operands, results)) {
      constants.push_back(constant(result));
    }
    return constants;
  }
  const bool on_halves = std::ranges::any_of(types, is_half, &TensorType::dtype) ||
                         (primitive.as<Cast>() != nullptr && is_half(results[0].dtype));
  return on_halves ? emit_on_halves(primitive, operands, results) : append(primitive, operands, results);
}

Values Program::restate(const Primitive& primitive, const Values& operands) {
  return append(primitive, operands, primitive.infer(types_of(operands)));
}

Values Program::append(const Primitive& primitive, const Values& operands, const Types& results) {
  if (folds(primitive, operands, results)) {
    Values constants = fold(primitive, operands, results);
    if (!keeps_history_) return constants;
    const Instruction& record = storage_.emplace_back(primitive, operands, constants, origin);
    for (const Value constant : constants) constant.definition().folded_by = &record;
    return constants;
  }

  Instruction& instruction = storage_.emplace_back(primitive, operands, Values{}, origin);
  for (const Value operand : operands) ++operand.definition().uses;
  for (const TensorType& result : results) {
    instruction.outputs.emplace_back(define(result)).definition().producer = &instruction;
  }
  instructions.push_back(&instruction);
  return instruction.outputs;
}

bool Program::folds(const Primitive& primitive, const Values& operands, const Types& results) const {
  // A weight stays quantised for the optimiser's sake, unless the caller needs every value that follows from constants.
  const bool dequantizes = primitive.as<Dequantize>() != nullptr || primitive.as<DequantizeBlocks>() != nullptr;
  const bool may_fold = !primitive.is_never_folded() || (folding_ == Folding::kAll && dequantizes);
  if (!may_fold || !std::ranges::all_of(operands, &Value::is_constant)) return false;
  Int read = 0;
  Int written = 0;
  for (const Value operand : operands) read += operand.size();
  for (const TensorType& result : results) written += element_count(result.shape);
  constexpr Int kNegligible = 1 << 16;
  const Int growth = primitive.as<Unpack>() != nullptr ? Unpack::kMostCodesInByte : 2;
  // What was read may have been folded itself, and a chain of doublings must not grow without bound.
  const Int ceiling = 2 * Unpack::kMostCodesInByte * given_elements_;
  switch (folding_) {
    case Folding::kNone:
      return false;
    case Folding::kShapes:
      return written <= kSmallConstant;
    case Folding::kWeights:
      return written <= std::max(std::min(growth * read, ceiling), kNegligible);
    default:
      return true;
  }
}

Values Program::fold(const Primitive& primitive, const Values& operands, const Types& results) {
  std::vector<ConstantPtr> sources;
  Digest digest = primitive.digest();
  int steps = 1;
  for (const Value operand : operands) {
    const ConstantPtr& source = sources.emplace_back(operand.definition().constant);
    digest = digest_of(digest, source->digest);
    steps += source->deferred_steps;
  }
  const auto compute = [evaluator = evaluator_, primitive, sources] {
    std::vector<Tensor> tensors;
    tensors.reserve(sources.size());
    for (const ConstantPtr& source : sources) tensors.push_back(source->load());
    return evaluator(primitive, tensors);
  };

  // The bound keeps recipes shallow, and a shared part from being evaluated over and over.
  constexpr int kMostDeferredSteps = 32;
  if (results.size() == 1 && element_count(results[0].shape) > kSmallConstant && steps <= kMostDeferredSteps) {
    const auto load = [compute] { return compute()[0]; };
    return {define(std::make_shared<Constant>(results[0], digest, load, steps, primitive, sources))};
  }
  Values folded;
  for (const Tensor& result : compute()) folded.push_back(define(make_constant(result)));
  return folded;
}

void Program::prune() {
  for (Definition& definition : definitions_) definition.uses = 0;
  for (const Value output : outputs) ++output.definition().uses;
  std::vector<Instruction*> needed;
  for (Instruction* instruction : std::views::reverse(instructions)) {
    if (std::ranges::none_of(instruction->outputs, [](Value result) { return result.definition().uses > 0; })) continue;
    for (const Value operand : instruction->inputs) ++operand.definition().uses;
    needed.push_back(instruction);
  }
  instructions.assign(needed.rbegin(), needed.rend());
}

}  // namespace flatrun::ops
