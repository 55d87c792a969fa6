// What a language model is fed for some tokens, by the usual names of its inputs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "flatrun/model.h"
#include "graph/base/integers.h"
#include "runtime/generate/names.h"

namespace flatrun::runtime::generate {

// Those with an element for each token come first.
enum class Role {
  kTokens,
  kMask,         // 1 for each token so far
  kPositions,    // of the new tokens
  kTokenTypes,   // 0 for each new token
  kPastLength,   // also where a cache of a fixed size is written
  kTotalLength,  // with the new tokens
  kHasPast,
  kLogitsToKeep,
};

class StepInputs {
 public:
  // Leaves the `supplied` inputs to the caller, and throws if it cannot fill all the others.
  StepInputs(const Model& model, const Names& supplied);

  bool has(Role role) const;

  // Whether any input tells the model how many tokens came before.
  bool depends_on_past() const;

  // Whether the file fixes the number of new tokens at 1.
  bool takes_one_token() const { return takes_one_token_; }

  // Adds those of the values that the model takes and that are not filled here.
  void give(const NamedTensors& values);

  // The inputs for `tokens` after `past` earlier ones. It allocates only when the text has doubled.
  const NamedTensors& fill(std::span<const Int> tokens, Int past);

 private:
  struct Filled {
    std::string name;
    Role role;
    TensorType type;  // with -1 for the extent that follows the text
    Int room = 0;     // for that extent
  };

  void add(const TensorInfo& input, Role role);
  void compute_row(Role role, std::span<const Int> tokens, Int past);
  void write_row(Filled& input);

  std::vector<Filled> filled_;
  Names others_;
  NamedTensors tensors_;
  Ints row_;
  bool takes_one_token_ = false;
};

}  // namespace flatrun::runtime::generate
