#include "ops/primitives/movement.h"

#include <algorithm>
#include <cstring>

#include "graph/tensor/dtype.h"
#include "graph/tensor/loop_nest.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/strided_copy.h"
#include "ops/primitives/reinterpret.h"

namespace flatrun::kernels::cpu::plain {
namespace {

// Whether the planner has had a part of a concatenation computed where it belongs.
bool is_in_place(const Context& context, std::size_t input, std::size_t offset) {
  return context.input(input) == context.output() + offset;
}

class StridedCopy {
 public:
  StridedCopy(DType dtype, const PlacedCopy& copy)
      : nest_(copy.shape, {copy.from.strides, copy.to.strides}),
        input_(copy.input),
        size_(size_of(dtype)),
        from_offset_(copy.from.offset),
        to_offset_(copy.to.offset),
        copy_(dispatch_size(dtype, []<class T> { return &StridedCopy::copy<T>; })) {}

  void operator()(const Context& context) const {
    if (is_in_place(context, input_, to_offset_ * size_)) return;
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
      } else if (from_step == 0 && to_step == 1) {
        std::fill_n(target, length, T(*source));
      } else {
        for (Int i = 0; i < length; ++i) target[i * to_step] = source[i * from_step];
      }
    });
  }

  LoopNest<2> nest_;
  int input_;
  std::size_t size_;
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

// memcpy of a long row takes twice as long here, probably because glibc copies backwards when source and target have
// the same offset in their pages, as rows of large tensors often do. For a short row, the call itself is the cost.
void copy_forwards(std::byte* to, const std::byte* from, std::size_t size) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kPiece = 16;
  std::size_t done = 0;
  for (; done + kLine <= size; done += kLine) std::memcpy(to + done, from + done, kLine);
  for (; done + kPiece <= size; done += kPiece) std::memcpy(to + done, from + done, kPiece);
  if (done == size) return;
  if (done == 0) {
    std::memcpy(to, from, size);
  } else {
    std::memcpy(to + size - kPiece, from + size - kPiece, kPiece);
  }
}

// Writes the output from front to back, which memory likes better than a strided pass for each part.
std::optional<Kernel> concat_in_order(const ops::Concat& primitive, const Request& request) {
  constexpr std::size_t kWorthACall = 16;
  const Int rows = split_at(request.result().shape, primitive.axis).outer;
  if (rows < 4 * request.threads || byte_size(request.result()) / rows < kWorthACall * request.inputs.size()) {
    return std::nullopt;
  }
  Ints part_bytes;
  for (const TensorType& part : request.inputs) part_bytes.push_back(byte_size(part) / rows);
  const Int row_bytes = byte_size(request.result()) / rows;
  const auto run = [=](const Context& context) {
    context.threads.for_ranges(rows, row_bytes / 4, [&](Int begin, Int end) {
      for (Int row = begin; row < end; ++row) {
        for (std::size_t i = 0, offset = 0; i < part_bytes.size(); offset += part_bytes[i++]) {
          if (is_in_place(context, i, offset)) continue;
          copy_forwards(context.output() + row * row_bytes + offset, context.input(i) + row * part_bytes[i],
                        part_bytes[i]);
        }
      }
    });
  };
  return Kernel{"plain:concat", run};
}

// Strings are never in the arena, so this only hands a result over to the caller.
std::optional<Kernel> copy_strings(const ops::Reshape& primitive, const Request& request) {
  if (request.dtype() != DType::kString) return std::nullopt;
  return Kernel{"plain:copy", [count = element_count(primitive.shape)](const Context& context) {
                  std::copy_n(context.input<std::string>(0), count, context.output<std::string>());
                }};
}

Kernel reinterpret(const ops::Reinterpret& primitive, const Request& /*request*/) {
  const auto run = [size = byte_size(primitive.type)](const Context& context) {
    if (context.output() != context.input(0)) std::memcpy(context.output(), context.input(0), size);
  };
  return {.name = "plain:reinterpret", .run = run, .overwritable = {0}};
}

}  // namespace

void add_movement(KernelTable& table) {
  table.add(concat_in_order);
  table.add(copy_strings);
  table.add(rearrange<ops::Reshape>);
  table.add(rearrange<ops::Transpose>);
  table.add(rearrange<ops::Broadcast>);
  table.add(rearrange<ops::Slice>);
  table.add(rearrange<ops::Concat>);
  table.add(rearrange<ops::Pad>);
  table.add(reinterpret);
}

}  // namespace flatrun::kernels::cpu::plain
