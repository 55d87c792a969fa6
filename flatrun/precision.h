#pragma once

namespace flatrun {

// How a GPU computes float32 products and convolutions. Everything else stays float32. Later releases may add kinds.
enum class Precision {
  kFloat32,
  kTf32,     // operands may be cut to 11 significant bits
  kFloat16,  // operands and convolutions' results are rounded to float16, so they must stay within 65504
};

}  // namespace flatrun
