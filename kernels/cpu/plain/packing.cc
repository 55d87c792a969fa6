#include "ops/primitives/packing.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

// One lookup gives all the numbers of a byte.
template <class T, int kBits>
Kernel unpacking(Int count, const Request& request) {
  constexpr Int kCodes = 8 / kBits;
  using Numbers = std::array<T, kCodes>;
  const Int rows = request.shape(0)[0];
  const Int row_bytes = request.shape(0)[1];
  const Int used_bytes = ceil_divide(count, kCodes);
  const auto run = [=](const Context& context) {
    std::array<Numbers, 256> numbers_of{};
    for (int byte = 0; byte < 256; ++byte) {
      for (int i = 0; i < kCodes; ++i)
        numbers_of[byte][i] = context.input<T>(1)[byte >> (i * kBits) & ((1 << kBits) - 1)];
    }
    context.threads.for_ranges(rows * used_bytes, 1, [&](Int begin, Int end) {
      for (Int row = begin / used_bytes; row * used_bytes < end; ++row) {
        const auto* bytes = context.input<std::uint8_t>(0) + row * row_bytes;
        T* y = context.output<T>() + row * count;
        const Int last = std::min(end - row * used_bytes, used_bytes);
        const Int whole = std::min(last, count / kCodes);
        for (Int i = std::max<Int>(begin - row * used_bytes, 0); i < whole; ++i) {
          std::memcpy(y + i * kCodes, &numbers_of[bytes[i]], sizeof(Numbers));
        }
        if (whole < last) std::copy_n(numbers_of[bytes[whole]].begin(), count % kCodes, y + whole * kCodes);
      }
    });
  };
  return {"plain:unpack", run};
}

Kernel unpack(const ops::Unpack& primitive, const Request& request) {
  return dispatch_size(request.result().dtype, [&]<class T> {
    if (primitive.bits == 2) return unpacking<T, 2>(primitive.count, request);
    return primitive.bits == 4 ? unpacking<T, 4>(primitive.count, request) : unpacking<T, 8>(primitive.count, request);
  });
}

}  // namespace

void add_packing(KernelTable& table) { table.add(unpack); }

}  // namespace flatrun::kernels::cpu::plain
