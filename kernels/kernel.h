// A kernel is made once for a node's attributes and shapes, and then run any number of times, from any thread.
// So all the deciding and precomputing belongs in the factory, and the function it returns only loops.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "flatrun/precision.h"
#include "kernels/thread_pool.h"
#include "ops/primitives/constant.h"
#include "ops/primitives/primitive.h"

namespace flatrun::kernels {

class Journal;
class RandomState;
class WeightCache;
namespace gpu {
class Accelerator;
class Stream;
}  // namespace gpu

// For the kernels that serve many lengths (kernels/resizable.h), and those that write into a session's state.
struct Growth {
  Int length = 0;
  Int room = 0;                // caches are laid out as for this length, which is at least `length`
  Journal* journal = nullptr;  // if set, it must be shown what an update in place overwrites
};

// What one call of a kernel works on. Tensors are row-major, and aligned only for their dtype.
struct Context {
  std::span<void* const> inputs;
  std::span<void* const> outputs;
  std::byte* scratch;
  ThreadPool& threads;
  gpu::Stream* stream = nullptr;
  Growth growth;

  template <class T = std::byte>
  const T* input(std::size_t index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T = std::byte>
  T* output(std::size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
  template <class T>
  T* scratch_as() const {
    return reinterpret_cast<T*>(scratch);
  }
};

struct Kernel {
  std::string name;  // shown in the profile
  std::function<void(const Context&)> run;
  std::size_t scratch_bytes = 0;
  std::vector<int> overwritable;  // inputs that may be the same memory as output 0
  std::vector<int> absorbed;      // constant inputs that the kernel keeps in a form of its own, and is not given
  bool heeds_stride = false;      // it writes with the request's `result_stride`
};

// The node that a kernel is wanted for. At least one of its outputs has elements.
struct Request {
  const ops::Types& inputs;
  const ops::Types& outputs;
  int threads;
  // All null while constants are folded. Otherwise `constants` has, for each input, its value if that is known.
  const std::vector<ops::ConstantPtr>* constants = nullptr;
  WeightCache* weights = nullptr;
  RandomState* random = nullptr;
  gpu::Accelerator* accelerator = nullptr;
  // If not 0, a wish: that the rows along the last axis of output 0 lie this many elements apart.
  Int result_stride = 0;
  // The least that the caller accepts from products on the CPU.
  Precision precision = Precision::kFloat32;

  const Shape& shape(std::size_t input) const { return inputs[input].shape; }
  DType dtype() const { return inputs[0].dtype; }
  const TensorType& result() const { return outputs[0]; }
  const ops::Constant* constant(std::size_t input) const {
    return constants == nullptr ? nullptr : (*constants)[input].get();
  }

  // The inputs with the result's dtype and size, which an elementwise kernel can overwrite.
  std::vector<int> full_size_inputs() const;

  // For handing the node to another factory, with the same inputs seen in other shapes.
  Request with_inputs(const ops::Types& types) const {
    return {types, outputs, threads, constants, weights, random, accelerator, 0, precision};
  }
};

// The factories of a back end, in order of preference.
class KernelTable {
 public:
  using Factory = std::function<std::optional<Kernel>(const ops::Primitive&, const Request&)>;

  // A factory returns a Kernel or, if it may decline, an optional one.
  template <class P, class Result>
  void add(Result (*factory)(const P&, const Request&)) {
    factories_[P::kName].emplace_back([factory](const ops::Primitive& primitive, const Request& request) {
      return std::optional<Kernel>(factory(*primitive.as<P>(), request));
    });
  }

  // From the first factory that accepts.
  std::optional<Kernel> find(const ops::Primitive& primitive, const Request& request) const;
  // The same, for a table that must have one.
  Kernel make(const ops::Primitive& primitive, const Request& request) const;

  // The names of those that have a factory.
  std::vector<std::string_view> primitives() const;
  std::span<const Factory> factories(std::string_view primitive) const;

 private:
  std::unordered_map<std::string_view, std::vector<Factory>> factories_;
};

// What data can make a kernel fail with, on any device.
[[noreturn]] void fail_on_index(Int index, Int extent);
[[noreturn]] void fail_on_division();

}  // namespace flatrun::kernels
