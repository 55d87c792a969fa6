#include "tools/cli/batches.h"

#include <cstring>

#include "graph/check.h"
#include "graph/shape.h"
#include "tools/cli/inputs.h"
#include "tools/cli/progress.h"

namespace flatrun::cli {
namespace {

// Shares the elements.
Tensor rows_of(Tensor whole, Int begin, Int count) {
  TensorType type = whole.type();
  const std::size_t row_bytes = whole.byte_size() / type.shape[0];
  type.shape[0] = count;
  return Tensor::borrow(type.dtype, type.shape, static_cast<std::byte*>(whole.data()) + begin * row_bytes);
}

NamedTensors inputs_with_rows(const NamedTensors& inputs, const std::vector<TensorInfo>& declared) {
  NamedTensors split;
  for (const auto& [name, tensor] : inputs) {
    const Shape shape = find_info(declared, name).shape.value_or(Shape());
    if (tensor.shape().empty() || (!shape.empty() && shape[0] == tensor.shape()[0])) continue;
    if (!split.empty()) {
      const auto& [first_name, first] = *split.begin();
      require(first.shape()[0] == tensor.shape()[0], "cannot run in batches: '{}' has {} rows, and '{}' has {}",
              first_name, first.shape()[0], name, tensor.shape()[0]);
    }
    split.emplace(name, tensor);
  }
  return split;
}

void store_rows(const std::string& name, const Tensor& part, Int begin, Int count, Int total, NamedTensors& results) {
  require(!part.shape().empty() && part.shape()[0] == count,
          "cannot run in batches: the output '{}' is {} for {} rows; choose others with --output", name, part.type(),
          count);
  if (begin == 0) results[name] = Tensor(part.dtype(), join({total}, {part.shape().begin() + 1, part.shape().end()}));
  Tensor rows = rows_of(results[name], begin, count);
  require(rows.type() == part.type(), "cannot join the batches: the output '{}' is {}, and {} was expected", name,
          part.type(), rows.type());
  if (part.dtype() == DType::kString) {
    std::ranges::copy(part.values<std::string>(), rows.values<std::string>().begin());
  } else if (part.size() > 0) {
    std::memcpy(rows.data(), part.data(), part.byte_size());
  }
}

}  // namespace

NamedTensors run_in_batches(const Run& run, const NamedTensors& inputs, const std::vector<TensorInfo>& declared,
                            std::int64_t batch_size) {
  const NamedTensors split = inputs_with_rows(inputs, declared);
  const Int total = split.empty() ? 0 : split.begin()->second.shape()[0];
  if (total <= batch_size) return run(inputs);
  NamedTensors batch = inputs;
  NamedTensors results;
  ProgressBar progress(total);
  for (Int begin = 0; begin < total; begin += batch_size) {
    const Int count = std::min(batch_size, total - begin);
    for (const auto& [name, whole] : split) batch[name] = rows_of(whole, begin, count);
    try {
      for (const auto& [name, part] : run(batch)) store_rows(name, part, begin, count, total, results);
    } catch (...) {
      rethrow_in(text("rows {} to {}", begin, begin + count - 1));
    }
    progress.show(begin + count);
  }
  return results;
}

}  // namespace flatrun::cli
