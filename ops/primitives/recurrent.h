// RNN, GRU and LSTM, for sequence length T, batch size N and hidden size U. The op multiplies x by the input weights
// beforehand, because one large matrix product is faster than T small ones.
#pragma once

#include "ops/primitives/elementwise.h"
#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// The inputs that a recurrence with G gates starts with. Its results start with h of every step [T, N, U] and the
// last h [N, U].
struct Recurrence {
  enum Input : std::uint8_t {
    kProjected,  // [T, N, G * U]: x * weights + bias
    kRecurrent,  // [U, G * U]
    kHidden,     // [N, U]
    kActive,     // bool [T, N]: where false, the step gives 0 and leaves the state as it is
    kInputCount,
  };
};

// An Rnn has only the candidate's, and a Gru none for the output.
struct Activations {
  Unary gate{UnaryOp::kSigmoid};
  Unary candidate{UnaryOp::kTanh};
  Unary output{UnaryOp::kTanh};
  double clip = 0;  // of the arguments of the first two; 0 for none

  bool are_usual() const;
};

// h = candidate(projected + h * recurrent).
struct Rnn {
  static constexpr std::string_view kName = "rnn";
  bool reverse = false;
  Activations activations;

  static Types infer(const Types& inputs);
};

// Gates are in the order reset, update, candidate.
struct Gru {
  static constexpr std::string_view kName = "gru";
  enum Input : std::uint8_t {
    kBias = Recurrence::kInputCount,  // [U]: added to the candidate's recurrent product
  };
  bool reverse = false;
  Activations activations;
  bool reset_first = false;  // the reset gate scales h before that product, and not the sum after it

  static Types infer(const Types& inputs);
};

// Carries the gradient of h back through a Gru with default attributes. From the last step to the first,
//   total = gradient + carried;  carried = total * update + ([total, total, total] * slopes) * recurrent^T.
// Results: the total of every step [T, N, U], and what is carried to the initial h [N, U].
struct GruGradient {
  static constexpr std::string_view kName = "gru_gradient";
  enum Input : std::uint8_t {
    kSlopes,     // [T, N, 3U]: of the new h, for each part of the recurrent product
    kRecurrent,  // [U, 3U]
    kUpdate,     // [T, N, U]
    kGradient,   // [T, N, U]
  };

  static Types infer(const Types& inputs);
};

// Gates are in the order input, forget, candidate, output. The third result is the last c [N, U].
struct Lstm {
  static constexpr std::string_view kName = "lstm";
  enum Input : std::uint8_t {
    kCell = Recurrence::kInputCount,  // [N, U]
    kPeepholes,                       // [3U]: input, forget, output
  };
  bool reverse = false;
  Activations activations;
  double cell_clip = 0;      // 0 for none
  bool coupled = false;      // the forget gate is 1 - the input gate
  bool keeps_cells = false;  // a fourth result has the c after every step [T, N, U]

  Types infer(const Types& inputs) const;
};

// Carries the gradients of an Lstm's h and c back through time. For each active step, against the Lstm's direction,
//   dh += gradient;  dc += dh * cell_slope;  gates = [dc, dc, dc, dh] * slopes;
//   dh = gates * recurrent^T;  dc *= retained.
// Results: `gates` of every step [T, N, 4U], and what is carried to the initial h and c [N, U].
struct LstmGradient {
  static constexpr std::string_view kName = "lstm_gradient";
  enum Input : std::uint8_t {
    kSlopes,     // [T, N, 4U]
    kRecurrent,  // [U, 4U]
    kHidden,     // [N, U]: the gradient of the last h
    kActive,     // bool [T, N]
    kCell,       // [N, U]: the gradient of the last c
    kCellSlope,  // [T, N, U]
    kRetained,   // [T, N, U]
    kGradient,   // [T, N, U]
  };
  bool reverse = false;  // as in the Lstm

  static Types infer(const Types& inputs);
};

// y[t] = factors[t] * y[t - 1] + terms[t], for every element by itself.
struct LinearRecurrence {
  static constexpr std::string_view kName = "linear_recurrence";
  enum Input : std::uint8_t {
    kFactors,  // [T, ...]
    kTerms,    // [T, ...]
    kInitial,  // [...]
  };

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
