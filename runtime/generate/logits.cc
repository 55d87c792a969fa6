#include "runtime/generate/logits.h"

#include "graph/base/check.h"
#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "runtime/generate/names.h"

namespace flatrun::runtime::generate {

LogitsOutput find_logits(const Model& model) {
  const std::vector<TensorInfo> outputs = model.outputs();
  const TensorInfo* const found = outputs.size() == 1 ? &outputs.front() : find_named(outputs, "logits");
  if (found == nullptr) {
    fail(ErrorKind::kInvalidArgument, "generate needs an output named 'logits', and the model has {}", listed(outputs));
  }
  LogitsOutput output{.name = found->name};
  if (!found->shape || found->shape->empty()) return output;
  output.has_positions = found->shape->size() != 2;
  if (found->shape->back() > 0) output.vocabulary = found->shape->back();
  return output;
}

std::span<float> last_logits(const LogitsOutput& output, Tensor& logits, std::vector<float>& room) {
  const Shape& shape = logits.shape();
  require(
      is_float(logits.dtype()) && shape.size() == (output.has_positions ? 3 : 2) && shape[0] == 1 && logits.size() > 0,
      "output '{}': expected floats of the shape [1, {}vocabulary], found {}", output.name,
      output.has_positions ? "tokens, " : "", logits.type());
  const Int count = shape.back();
  if (logits.dtype() == DType::kFloat32) return logits.values<float>().last(count);
  room.resize(count);
  const std::size_t skipped = logits.byte_size() - count * size_of(logits.dtype());
  cast_function(logits.dtype(), DType::kFloat32)(static_cast<std::byte*>(logits.data()) + skipped, room.data(), count);
  return room;
}

}  // namespace flatrun::runtime::generate
