#pragma once

namespace flatrun {

// How float32 products and convolutions are computed. Everything else stays float32. Later releases may add kinds.
enum class Precision {
  kFloat32,
  kTf32,      // on a GPU: operands may be cut to 11 significant bits
  kFloat16,   // on a GPU: operands and convolutions' results are rounded to float16, so they must stay within 65504
  kBFloat16,  // on a CPU with AVX-512 BF16: operands may be rounded to 8 significant bits
};

}  // namespace flatrun
