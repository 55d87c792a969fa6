// Replaces weights by narrower ones, and keeps the account of that.
#pragma once

#include <string>
#include <vector>

#include "graph/graph_editor.h"
#include "runtime/quantize/weights.h"

namespace flatrun::runtime::quantize {

inline constexpr Int kBlockSize = 32;

// A weight [channels, depth] as ops::StoredBlocks has it.
struct FourBitBlocks {
  Tensor codes;
  Tensor scales;
  Tensor zeros;
};

// Whether it has no NaN or infinity, nor numbers so large that their squares would overflow. If so, integers can stand
// for it.
bool is_moderate(const Weight& weight);

class Rewriter {
 public:
  explicit Rewriter(const Job& job) : editor(job.graph()), job_(job) {}

  // `activations` is for the report.
  void store_in_bytes(const Weight& weight, const std::string& activations);
  void store_in_byte_blocks(const Weight& weight);
  void store_in_four_bits(const Weight& weight, const FourBitBlocks& blocks);
  // Keeps a weight whose numbers are too large or too small for that, or that has 16 bits already.
  void store_in_float16(const Weight& weight);
  void keep(const Weight& weight);

  graph::GraphEditor editor;
  std::vector<WeightReport> reports;
  bool has_changed = false;

 private:
  graph::TensorId add_part(const Weight& weight, const std::string& suffix, const Tensor& value);
  // `restore` gives the weight's shape or its transpose.
  void replace(const Weight& weight, const graph::Node& restore, bool is_transposed);
  void report(const Weight& weight, std::string_view format, const std::string& activations);

  const Job& job_;
};

}  // namespace flatrun::runtime::quantize
