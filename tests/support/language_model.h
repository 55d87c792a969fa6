#pragma once

#include "tests/support/tensors.h"

namespace flatrun::test {

// One layer of attention with the usual names, over a vocabulary of 50 and a context of 1,000. It has no causal mask,
// but that makes no difference to the last token of a single layer.
inline Model language_model(const ModelOptions& options = {}) {
  constexpr std::int64_t kWidth = 16;
  Random random(1);
  GraphBuilder graph;
  for (const char* name : {"input_ids", "position_ids", "attention_mask"})
    graph.input(name, DType::kInt64, Shape{1, -1});
  graph.constant("places", random.f32({1000, kWidth}))
      .op("gather", {"places", "position_ids"}, {"place"}, {.ints = {0}});
  for (const std::string name : {"query", "key", "value"}) {
    graph.constant(name + "_table", random.f32({50, kWidth}));
    graph.op("gather", {name + "_table", "input_ids"}, {name + "_word"}, {.ints = {0}});
    graph.op("add", {name + "_word", "place"}, {name + "_sum"})
        .op("expand_dims", {name + "_sum"}, {name}, {.ints = {1}});
    if (name == "query") continue;
    graph.input("past_" + name, DType::kFloat32, Shape{1, 1, -1, kWidth});
    graph.op("concat", {"past_" + name, name}, {"present_" + name}, {.ints = {2}}).output("present_" + name);
  }
  graph.constant("one", f32({}, {1})).constant("far", f32({}, {1e9})).constant("head", random.f32({kWidth, 50}));
  graph.op("cast", {"attention_mask"}, {"seen"}, {.ints = {5}});  // to float32
  graph.op("subtract", {"seen", "one"}, {"hidden"}).op("multiply", {"hidden", "far"}, {"bias"});
  graph.op("permute", {"present_key"}, {"columns"}, {.ints = {0, 1, 3, 2}});
  graph.op("matmul", {"query", "columns"}, {"scores"}).op("add", {"scores", "bias"}, {"masked"});
  graph.op("softmax", {"masked"}, {"weights"}, {.ints = {3}}).op("matmul", {"weights", "present_value"}, {"mixed"});
  graph.op("squeeze", {"mixed"}, {"row"}, {.ints = {1}}).op("matmul", {"row", "head"}, {"logits"});
  return graph.output("logits").build(options);
}

}  // namespace flatrun::test
