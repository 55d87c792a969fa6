#include "runtime/passes/low_precision/byte_tables.h"

#include <algorithm>
#include <numeric>

#include "runtime/passes/low_precision/dequantized.h"
#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

using ops::ByteTable;

// The elementwise steps from one source to a value. The source is bytes, or floats that were moved from bytes.
class Function {
 public:
  static std::optional<Function> behind(Value y) {
    Function function;
    return function.follow(y) && function.source_ ? std::optional(function) : std::nullopt;
  }

  Value bytes() const { return is_float(source_.dtype()) ? bytes_behind(source_) : source_; }

  // What y is for each of these bytes.
  Value at(Value y, Value levels) const {
    if (y.is_constant()) return reshape(y, {});
    if (y.is(source_)) {
      const std::optional<ByteForm> form = form_behind(y);
      return form ? (cast(levels, DType::kFloat32) - form->grid.zero) * form->grid.scale : levels;
    }
    if (y.made_by<ByteTable>() != nullptr) return remake(y, {at(y.operand(0), levels), y.operand(1)});
    Values inputs = operands(y);
    for (Value& input : inputs) input = at(input, levels);
    if (y.made_by<ops::Dequantize>() != nullptr) return ops::dequantize_by_formula({inputs[0], inputs[1], inputs[2]});
    return remake(y, inputs);
  }

 private:
  static constexpr int kMostSteps = 48;

  // Arithmetic on integers is left out, since it could fail on a byte that never occurs.
  static bool is_step(Value y) {
    if (y.made_by<ops::Dequantize>() != nullptr || y.made_by<ops::Quantize>() != nullptr) return true;
    return is_elementwise(y) && (y.dtype() == DType::kFloat32 || y.dtype() == DType::kBool);
  }

  bool follow(Value y) {
    if (++steps_ > kMostSteps) return false;
    if (y.is_constant()) return y.size() == 1;
    if (y.made_by<ByteTable>() != nullptr) return follow(y.operand(0));
    const bool is_source = ops::is_byte(y.dtype()) ? steps_ > 1 : !is_step(y) && form_behind(y);
    if (!is_source) return is_step(y) && std::ranges::all_of(operands(y), [&](Value x) { return follow(x); });
    if (!source_) source_ = y;
    return source_.is(y);
  }

  Value source_;
  int steps_ = 0;
};

}  // namespace

Value tabulate(Value y) {
  const std::optional<Function> function = quantized_form(y) && y.size() > 0 ? Function::behind(y) : std::nullopt;
  if (!function) return {};
  const Value x = function->bytes();
  Tensor levels(x.dtype(), {ByteTable::kEntries});
  std::iota(static_cast<std::uint8_t*>(levels.data()), static_cast<std::uint8_t*>(levels.data()) + levels.size(), 0);
  return reshape(emit(ByteTable{}, {x, function->at(y, y.program().constant(levels))}), y.shape());
}

}  // namespace flatrun::runtime::passes
