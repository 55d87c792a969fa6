#include "kernels/cpu/recurrent/cells.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/recurrent/cells.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

HWY_FLATTEN void advance_lstm(const CellData& data) {
  const Vector limit = splat(data.clip > 0 ? data.clip : kInfinity);
  const auto logit = [&](Int block, Int at, auto io) HWY_ATTR {
    return Whole::load(data.products + 4 * at + block * kWidth) +
           io.load(data.projected + block * data.gate_stride + at);
  };
  const auto gate = [&](Int block, Int peephole, Int at, auto io) HWY_ATTR {
    const Vector weight = io.load(data.peepholes + peephole * data.gate_stride + at);
    return sigmoid(hn::MulAdd(io.load(data.memory + at), weight, logit(block, at, io)));
  };
  // In one loop, each vector would be a chain of dependent steps too long for the CPU to overlap with the next.
  for_vectors(data.count, [&](Int at, auto io) HWY_ATTR {
    const Vector added = gate(0, 0, at, io) * tanh(logit(2, at, io));
    const Vector memory = hn::MulAdd(gate(1, 1, at, io), io.load(data.memory + at), added);
    io.store(clip(memory, hn::Neg(limit), limit), data.memory + at);
  });
  for_vectors(data.count, [&](Int at, auto io) HWY_ATTR {
    const Vector hidden = gate(3, 2, at, io) * tanh(io.load(data.memory + at));
    io.store(hidden, data.next + at);
    io.store(hidden, data.result + at);
  });
}

HWY_INLINE void advance_gru(const CellData& data, bool reset_first) {
  for_vectors(data.count, [&](Int at, auto io) HWY_ATTR {
    const auto product = [&](Int block) HWY_ATTR { return Whole::load(data.products + 3 * at + block * kWidth); };
    const auto projected = [&](Int block) HWY_ATTR { return io.load(data.projected + block * data.gate_stride + at); };
    const Vector update = sigmoid(product(1) + projected(1));
    const Vector reset = reset_first ? splat(1) : sigmoid(product(0) + projected(0));
    const Vector candidate = tanh(hn::MulAdd(reset, product(2) + io.load(data.bias + at), projected(2)));
    const Vector hidden = hn::MulAdd(update, io.load(data.previous + at), (splat(1) - update) * candidate);
    io.store(hidden, data.next + at);
    io.store(hidden, data.result + at);
  });
}

HWY_FLATTEN void reset_and_advance(const CellData& data) { advance_gru(data, false); }
HWY_FLATTEN void advance_after_reset(const CellData& data) { advance_gru(data, true); }

HWY_FLATTEN void reset_hidden(const CellData& data) {
  for_vectors(data.count, [&](Int at, auto io) HWY_ATTR {
    const Vector reset = sigmoid(Whole::load(data.products + 3 * at) + io.load(data.projected + at));
    io.store(reset * io.load(data.previous + at), data.next + at);
  });
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {

HWY_EXPORT(advance_lstm);
HWY_EXPORT(reset_and_advance);
HWY_EXPORT(advance_after_reset);
HWY_EXPORT(reset_hidden);

CellFunction lstm_cell() { return HWY_DYNAMIC_POINTER(advance_lstm); }
CellFunction gru_cell(bool reset_first) {
  return reset_first ? HWY_DYNAMIC_POINTER(advance_after_reset) : HWY_DYNAMIC_POINTER(reset_and_advance);
}
CellFunction reset_cell() { return HWY_DYNAMIC_POINTER(reset_hidden); }

}  // namespace flatrun::kernels::cpu::simd
#endif
