// Ops that check a value or mark a place in a graph, and compute nothing.
#include <algorithm>

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

Value nothing(const Call& op) { return scalar(op.program(), DType::kBool, 0); }

std::string describe(Value part) {
  constexpr Int kMostShown = 3;
  std::string shown;
  if (part.dtype() == DType::kString) {
    const Tensor strings = part.read();
    for (const std::string& string : strings.values<std::string>()) shown += string;
    return shown;
  }
  for (const double number : slice(flatten(part), 0, 0, std::min(part.size(), kMostShown)).read_floats()) {
    shown += text("{}{}", shown.empty() ? "" : ", ", number);
  }
  return text("[{}{}]", shown, part.size() > kMostShown ? ", ..." : "");
}

// The inputs after the condition make up the message, and are read only if it fails.
Value assertion(const Call& op) {
  const Value holds = smallest(cast(flatten(op.input(0)), DType::kBool), {0});
  if (holds.read_int() != 0) return nothing(op);
  std::string message;
  for (std::size_t i = 1; i < op.input_count(); ++i) message += (i == 1 ? ": " : " ") + describe(op.input(i));
  fail(ErrorKind::kInvalidArgument, "the assertion failed{}", message);
}

Value check_numerics(const Call& op) {
  const Value x = op.input(0);
  require_float(x.type());
  if (smallest(flatten(is_finite(x)), {0}).read_int() != 0) return x;
  fail(ErrorKind::kInvalidArgument, "found NaN or infinity{}", op.has_input(1) ? ": " + describe(op.input(1)) : "");
}

}  // namespace

void add_assertions(Ops& ops) {
  ops.add("Assert", assertion);
  ops.add("noop", [](const Call& op) { return op.input_count() == 0 ? Values{nothing(op)} : op.inputs(); });
  ops.add("check_numerics", check_numerics);
  ops.add({"expose", "Enter"}, [](const Call& op) { return op.inputs(); });
  // The library never prints.
  ops.add("print_variable", [](const Call& op) { return scalar(op.program(), DType::kInt32, 0); });
}

}  // namespace flatrun::ops::samediff
