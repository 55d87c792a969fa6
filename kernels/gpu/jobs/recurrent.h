// What follows the recurrent product in one step. An item is one unit of one sample.
#pragma once

#include "kernels/gpu/jobs/elementwise.h"

namespace flatrun::kernels::gpu::jobs {

template <class T>
struct Cell {
  // All of this step alone. Only an LSTM has the last two.
  enum Operand : int { kResult, kHidden, kProducts, kProjected, kActive, kMemory, kPeepholes };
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
    if (gates == kRnn) {
      hidden = std::tanh(logit(0));
    } else if (gates == kGru) {
      const auto sigmoid = [](T x) { return apply<ops::UnaryOp::kSigmoid, T>(x, 0, 0); };
      const T update = sigmoid(logit(1));
      hidden = update * hidden + (1 - update) * std::tanh(projected[2 * n] + sigmoid(logit(0)) * products[2 * n]);
    } else {
      const T* peepholes = data.at<T>(kPeepholes) + unit;
      T& memory = data.at<T>(kMemory)[item];
      std::array opened{logit(0) + memory * peepholes[0], logit(1) + memory * peepholes[n]};
      gate(opened);
      T next = opened[1] * memory + opened[0] * candidate(logit(2));
      if (clip > 0) next = apply<ops::UnaryOp::kClip>(next, -clip, clip);
      memory = next;
      hidden = gate(logit(3) + next * peepholes[2 * n]) * output(next);
    }
    data.at<T>(kResult)[item] = hidden;
  }

  int gates;
  Divisor units;
  Function<T> gate;
  Function<T> candidate;
  Function<T> output;
  T clip = 0;
};

}  // namespace flatrun::kernels::gpu::jobs
