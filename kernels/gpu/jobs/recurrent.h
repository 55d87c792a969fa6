// What follows the recurrent product in one step. An item is one unit of one sample.
#pragma once

#include "kernels/gpu/jobs/elementwise.h"

namespace flatrun::kernels::gpu::jobs {

template <class T>
struct Cell {
  // All of this step alone. The last two are an LSTM's or a GRU's, whose candidate may have products of its own.
  enum Operand : int { kResult, kHidden, kProducts, kProjected, kActive };
  enum LstmOperand : int { kMemory = kActive + 1, kPeepholes };
  enum GruOperand : int { kCandidateProducts = kActive + 1, kBias };
  enum Gates : int { kRnn = 1, kGru = 3, kLstm = 4 };

  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const auto [sample, unit] = units.divide(item);
    if (!data.at<bool>(kActive)[sample]) {
      data.at<T>(kResult)[item] = 0;
      return;
    }
    const Index n = units.value();
    const T* products = data.at<T>(kProducts) + sample * gates * n + unit;
    const T* projected = data.at<T>(kProjected) + sample * gates * n + unit;
    const auto logit = [&](int block) { return products[block * n] + projected[block * n]; };
    T& hidden = data.at<T>(kHidden)[item];
    std::array<T, 2> opened{};
    if (gates != kRnn) {
      for (int i = 0; i < 2; ++i) {
        const T peeped = gates == kLstm ? data.at<T>(kMemory)[item] * data.at<T>(kPeepholes)[i * n + unit] : 0;
        opened[i] = clipped(logit(i) + peeped, clip);
      }
      gate(opened);
    }
    if (only_resets) {
      data.at<T>(kResult)[item] = opened[0] * hidden;
      return;
    }
    T argument = logit(gates == kRnn ? 0 : 2);
    if (gates == kGru) {
      const T sum = data.at<T>(kCandidateProducts)[(sample * kGru + 2) * n + unit] + data.at<T>(kBias)[unit];
      argument = projected[2 * n] + (reset_first ? sum : opened[0] * sum);
    }
    const T proposed = candidate(clipped(argument, clip));
    if (gates == kLstm) {
      T& memory = data.at<T>(kMemory)[item];
      memory = clipped((coupled ? 1 - opened[0] : opened[1]) * memory + opened[0] * proposed, cell_clip);
      hidden = gate(clipped(logit(3) + memory * data.at<T>(kPeepholes)[2 * n + unit], clip)) * output(memory);
    } else {
      hidden = gates == kGru ? opened[1] * hidden + (1 - opened[1]) * proposed : proposed;
    }
    data.at<T>(kResult)[item] = hidden;
  }

  FLATRUN_PORTABLE static T clipped(T x, T limit) {
    return limit > 0 ? apply<ops::UnaryOp::kClip>(x, -limit, limit) : x;
  }

  int gates;
  Divisor units;
  Function<T> gate;
  Function<T> candidate;
  Function<T> output;
  T clip = 0;
  T cell_clip = 0;
  bool coupled = false;
  bool reset_first = false;
  bool only_resets = false;  // the result is the reset gate times h, which stays
};

}  // namespace flatrun::kernels::gpu::jobs
