#include "runtime/plan/backend.h"

#include <charconv>

#include "graph/base/check.h"
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/precision.h"
#include "kernels/gpu/accelerator.h"
#include "kernels/random_state.h"

namespace flatrun::runtime {
namespace {

int cuda_ordinal(const std::string& device) {
  constexpr std::string_view kPrefix = "cuda:";
  if (device == "cuda") return 0;
  int ordinal = -1;
  const char* end = device.data() + device.size();
  const bool numbered =
      device.starts_with(kPrefix) && std::from_chars(&device[kPrefix.size()], end, ordinal).ptr == end;
  require(numbered && ordinal >= 0, "the device must be cpu or cuda[:N], found '{}'", device);
  return ordinal;
}

std::shared_ptr<kernels::gpu::Accelerator> open_accelerator(const ModelOptions& options, const MemoryBudget& memory) {
  if (options.device == "cpu") {
    kernels::cpu::require_precision(options.precision);
    return nullptr;
  }
  const int ordinal = cuda_ordinal(options.device);
  require_supported(options.precision != Precision::kBFloat16,
                    "the precision bf16 needs the device cpu; a GPU offers tf32 and fp16");
  try {
    return std::make_shared<kernels::gpu::Accelerator>(ordinal, options.precision, memory);
  } catch (...) {
    rethrow_in(text("device '{}' is not available", options.device));
  }
}

}  // namespace

Backend::Backend(const ModelOptions& options)
    : optimize(options.optimize),
      kernels(optimize ? kernels::cpu::tuned_kernels() : kernels::cpu::plain_kernels()),
      threads(kernels::ThreadPool::shared(options.threads)),
      memory(options.memory_limit),
      weights(std::make_unique<kernels::WeightCache>(memory)),
      random(std::make_shared<kernels::RandomState>()),
      accelerator(open_accelerator(options, memory)),
      precision(options.precision) {}

ops::Evaluator Backend::evaluator() const {
  return [this](const ops::Primitive& primitive, const std::vector<Tensor>& inputs) {
    return kernels::cpu::evaluate(kernels, primitive, inputs, memory, *threads);
  };
}

}  // namespace flatrun::runtime
