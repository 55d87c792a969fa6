#include "ops/onnx/microsoft/families.h"

namespace flatrun::ops::onnx {

// Not in the header, so that a new family recompiles no other.
void add_block_quantization(Ops& ops);
void add_embedding(Ops& ops);
void add_group_query_attention(Ops& ops);
void add_image_layouts(Ops& ops);
void add_microsoft_attention(Ops& ops);
void add_microsoft_layers(Ops& ops);
void add_quantized_lstm(Ops& ops);
void add_microsoft_quantization(Ops& ops);

Ops microsoft_ops() {
  Ops ops;
  add_block_quantization(ops);
  add_embedding(ops);
  add_group_query_attention(ops);
  add_image_layouts(ops);
  add_microsoft_attention(ops);
  add_microsoft_layers(ops);
  add_quantized_lstm(ops);
  add_microsoft_quantization(ops);
  return ops;
}

}  // namespace flatrun::ops::onnx
