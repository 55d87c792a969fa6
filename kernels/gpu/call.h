// What the factories share.
#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>

#include "graph/tensor/dtype.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/jobs/all.h"
#include "kernels/kernel.h"

namespace flatrun::kernels::gpu {

using Addresses = std::initializer_list<const void*>;

// A job or a library routine, ready to be launched on any operands.
class Call {
 public:
  // Does nothing.
  Call() = default;

  template <class Job>
  Call(const Job& job, Int items, int team = 1, int shared_bytes = 0)
      : kind_(jobs::All::position_of<Job>()),
        job_(std::make_shared<Job>(job)),
        grid_{static_cast<Index>(items), team, shared_bytes} {}

  // Its workspace becomes a part of the kernel's scratch.
  Call(Routine routine, Kernel& kernel);

  void operator()(const Context& context, Addresses addresses) const;
  // On the kernel's one output, and then its inputs.
  void operator()(const Context& context) const;

 private:
  void launch(const Context& context, const Operands& operands) const;

  int kind_ = 0;
  std::shared_ptr<const void> job_;
  Grid grid_;
  Routine routine_;
  std::size_t workspace_at_ = 0;
};

// "gpu:softmax".
std::string kernel_name(std::string_view work);

// Adds a part to the kernel's scratch, and returns its offset.
std::size_t reserve_scratch(Kernel& kernel, std::size_t size);

// Whether a job's indices can address an array of this shape.
bool fits(const Shape& shape);

// For jobs that only move elements: calls f.operator()<Word>() for the unsigned type of this size.
template <class F>
decltype(auto) dispatch_word(std::size_t size, const F& f) {
  if (size == 1) return f.template operator()<std::uint8_t>();
  if (size == 2) return f.template operator()<std::uint16_t>();
  if (size == 4) return f.template operator()<std::uint32_t>();
  return f.template operator()<std::uint64_t>();
}

}  // namespace flatrun::kernels::gpu
