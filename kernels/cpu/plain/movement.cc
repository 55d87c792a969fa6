#include "ops/primitives/movement.h"

#include <cstring>

#include "graph/dtype.h"
#include "graph/loop_nest.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/placed_copy.h"

namespace flatrun::kernels::cpu::plain {
namespace {

class StridedCopy {
 public:
  StridedCopy(DType dtype, const PlacedCopy& copy)
      : nest_(copy.shape, {copy.from.strides, copy.to.strides}),
        input_(copy.input),
        from_offset_(copy.from.offset),
        to_offset_(copy.to.offset),
        copy_(dispatch_size(dtype, []<class T> { return &StridedCopy::copy<T>; })) {}

  void operator()(const Context& context) const {
    context.threads.for_ranges(nest_.size(), 1, [&](Int begin, Int end) {
      (this->*copy_)(context.input(input_), context.output(), begin, end);
    });
  }

 private:
  template <class T>
  void copy(const void* from, void* to, Int begin, Int end) const {
    const auto [from_step, to_step] = nest_.row_strides();
    nest_.for_each_row(begin, end, [&](Int, auto at, Int length) {
      const T* source = static_cast<const T*>(from) + from_offset_ + at[0];
      T* target = static_cast<T*>(to) + to_offset_ + at[1];
      if (from_step == 1 && to_step == 1) {
        std::memcpy(target, source, length * sizeof(T));
      } else {
        for (Int i = 0; i < length; ++i) target[i * to_step] = source[i * from_step];
      }
    });
  }

  LoopNest<2> nest_;
  int input_;
  Int from_offset_;
  Int to_offset_;
  void (StridedCopy::*copy_)(const void*, void*, Int, Int) const;
};

template <class P>
Kernel rearrange(const P& primitive, const Request& request) {
  std::vector<StridedCopy> copies;
  for (const PlacedCopy& copy : placed_copies(primitive, request)) copies.emplace_back(request.dtype(), copy);
  return {"plain:" + std::string(std::is_same_v<P, ops::Reshape> ? "copy" : P::kName),
          [copies](const Context& context) {
            for (const StridedCopy& copy : copies) copy(context);
          }};
}

// memcpy of a row takes twice as long here, probably because glibc copies backwards when source and target have the
// same offset in their pages, as rows of large tensors often do.
void copy_forwards(void* to, const void* from, std::size_t size) {
  constexpr std::size_t kLine = 64;
  auto* target = static_cast<std::byte*>(to);
  const auto* source = static_cast<const std::byte*>(from);
  for (; size >= kLine; size -= kLine, target += kLine, source += kLine) std::memcpy(target, source, kLine);
  if (size > 0) std::memcpy(target, source, size);
}

// Writes the output from front to back, which memory likes better than a strided pass for each part.
std::optional<Kernel> concat_in_order(const ops::Concat& primitive, const Request& request) {
  constexpr std::size_t kWorthACall = 64;
  const Int rows = split_at(request.result().shape, primitive.axis).outer;
  if (rows < 4 * request.threads || byte_size(request.result()) / rows < kWorthACall * request.inputs.size()) {
    return std::nullopt;
  }
  Ints part_bytes;
  for (const TensorType& part : request.inputs) part_bytes.push_back(byte_size(part) / rows);
  const Int row_bytes = byte_size(request.result()) / rows;
  return Kernel{"plain:concat", [=](const Context& context) {
                  context.threads.for_ranges(rows, row_bytes / 4, [&](Int begin, Int end) {
                    std::byte* to = context.output() + begin * row_bytes;
                    for (Int row = begin; row < end; ++row) {
                      for (std::size_t i = 0; i < part_bytes.size(); ++i) {
                        copy_forwards(to, context.input(i) + row * part_bytes[i], part_bytes[i]);
                        to += part_bytes[i];
                      }
                    }
                  });
                }};
}

}  // namespace

void add_movement(KernelTable& table) {
  table.add(concat_in_order);
  table.add(rearrange<ops::Reshape>);
  table.add(rearrange<ops::Transpose>);
  table.add(rearrange<ops::Broadcast>);
  table.add(rearrange<ops::Slice>);
  table.add(rearrange<ops::Concat>);
  table.add(rearrange<ops::Pad>);
}

}  // namespace flatrun::kernels::cpu::plain
