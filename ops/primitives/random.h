// Primitives that use the model's random state. A key is an int64 scalar that decides one draw.
#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// No inputs. The next key of a sequence: the seed's, which all that have this seed in a model share, or else the
// model's own.
struct NewKey {
  static constexpr std::string_view kName = "new_key";
  static constexpr bool kNeverFolded = true;
  bool is_seeded = false;
  Int seed = 0;
  Int label = -1;  // unless negative, RepeatedKey finds the key under it

  static TensorType infer(const Types& inputs);
};

// No inputs. The key that this run last took under the label.
struct RepeatedKey {
  static constexpr std::string_view kName = "repeated_key";
  static constexpr bool kNeverFolded = true;
  Int label = 0;

  static TensorType infer(const Types& inputs);
};

// The seed of the model's own sequence, as an int64 scalar. Given such a scalar, it first starts the sequence from
// that.
struct Seed {
  static constexpr std::string_view kName = "seed";
  static constexpr bool kNeverFolded = true;

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
