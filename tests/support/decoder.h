// The least that a language model has: an embedding, a table of positions, and attention over a cache.
#pragma once

#include "tests/support/tensors.h"

namespace flatrun::test {

inline constexpr std::int64_t kDecoderHeads = 2;
inline constexpr std::int64_t kDecoderHeadSize = 16;
inline constexpr std::int64_t kDecoderVocabulary = 10;

// From "ids" and "positions" [batch, tokens] to "y" [batch, tokens, heads, head size], with the state "past_key" and
// "past_value". It has no mask, so each token sees all that come with it.
inline Model decoder(std::int64_t context, const ModelOptions& options = {}) {
  Random random(1);
  GraphBuilder graph;
  graph.input("ids", DType::kInt64, Shape{-1, -1}).input("positions", DType::kInt64, Shape{-1, -1});
  graph.constant("places", random.f32({context, kDecoderHeads, kDecoderHeadSize}));
  graph.op("gather", {"places", "positions"}, {"place"}, {.ints = {0}});
  for (const std::string name : {"query", "key", "value"}) {
    graph.constant(name + "_table", random.f32({kDecoderVocabulary, kDecoderHeads, kDecoderHeadSize}));
    graph.op("gather", {name + "_table", "ids"}, {name + "_word"}, {.ints = {0}});
    graph.op("add", {name + "_word", "place"}, {name + "_sum"});
    graph.op("permute", {name + "_sum"}, {name}, {.ints = {0, 2, 1, 3}});
    if (name == "query") continue;
    graph.input("past_" + name, DType::kFloat32, Shape{-1, kDecoderHeads, -1, kDecoderHeadSize});
    graph.op("concat", {"past_" + name, name}, {"present_" + name}, {.ints = {2}}).output("present_" + name);
  }
  graph.op("permute", {"present_key"}, {"columns"}, {.ints = {0, 1, 3, 2}});
  graph.op("matmul", {"query", "columns"}, {"scores"}).op("softmax", {"scores"}, {"weights"}, {.ints = {3}});
  graph.op("matmul", {"weights", "present_value"}, {"mixed"}).op("permute", {"mixed"}, {"y"}, {.ints = {0, 2, 1, 3}});
  return graph.output("y").build(options);
}

// Its inputs for the positions from `first` on.
inline NamedTensors tokens(std::int64_t first, std::int64_t count = 1, std::int64_t batch = 1) {
  std::vector<double> ids;
  std::vector<double> positions;
  for (std::int64_t i = 0; i < batch * count; ++i) {
    positions.push_back(static_cast<double>(first + i % count));
    ids.push_back(static_cast<double>((7 * (first + i % count) + i / count) % kDecoderVocabulary));
  }
  return {{"ids", i64({batch, count}, ids)}, {"positions", i64({batch, count}, positions)}};
}

}  // namespace flatrun::test
