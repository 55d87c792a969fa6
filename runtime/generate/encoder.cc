#include "runtime/generate/encoder.h"

#include <algorithm>

#include "graph/base/check.h"
#include "graph/base/spelling.h"

namespace flatrun::runtime::generate {
namespace {

constexpr const char* kStates = "encoder_hidden_states";
constexpr const char* kStatesMask = "encoder_attention_mask";
constexpr const char* kMask = "attention_mask";

Tensor ones(const Shape& shape) {
  Tensor tensor(DType::kInt64, shape);
  std::ranges::fill(tensor.values<std::int64_t>(), 1);
  return tensor;
}

std::string states_output(const Model& encoder) {
  const std::vector<TensorInfo> outputs = encoder.outputs();
  if (outputs.size() == 1) return outputs.front().name;
  for (const char* const name : {"last_hidden_state", kStates}) {
    if (find_named(outputs, name) != nullptr) return name;
  }
  fail(ErrorKind::kInvalidArgument, "generate needs an output named 'last_hidden_state', and the encoder has {}",
       listed(outputs));
}

// Moves the encoder's inputs out of `given`, and puts its results there.
void run_encoder(const Model& encoder, NamedTensors& given, const RunOptions& limits) try {
  const std::vector<TensorInfo> taken = encoder.inputs();
  NamedTensors inputs;
  for (const TensorInfo& input : taken) inputs.insert(given.extract(input.name));
  if (inputs.contains(kMask)) {
    given.emplace(kStatesMask, inputs.at(kMask));
  } else if (find_named(taken, kMask) != nullptr && inputs.contains("input_ids")) {
    inputs[kMask] = ones(inputs.at("input_ids").shape());
  }
  const std::string output = states_output(encoder);
  given[kStates] = encoder.run(inputs, {output}, limits).at(output);
} catch (...) {
  rethrow_in("the encoder");
}

}  // namespace

Names encoded_names(const Model& decoder, const GenerateOptions& options) {
  std::vector<TensorInfo> decoders = decoder.inputs();
  require(!options.encoder || find_named(decoders, kStates) != nullptr,
          "an encoder is given, and the model has no input '{}'", kStates);
  if (options.decoder_with_past) std::ranges::move(options.decoder_with_past->inputs(), std::back_inserter(decoders));
  const std::vector<TensorInfo> encoders = options.encoder ? options.encoder->inputs() : std::vector<TensorInfo>();

  Names names;
  for (const auto& [name, value] : options.inputs) {
    if (find_named(encoders, name) != nullptr) continue;
    names.insert(name);
    if (find_named(decoders, name) != nullptr) continue;
    graph::Speller speller(name);
    for (const TensorInfo& input : encoders) speller.consider(input.name);
    for (const TensorInfo& input : decoders) speller.consider(input.name);
    fail(ErrorKind::kInvalidArgument, "there is no input named '{}'{}", name, speller.suggestion());
  }
  if (options.encoder || names.contains(kStates)) names.insert({kStates, kStatesMask});
  return names;
}

NamedTensors encode(const GenerateOptions& options, const RunOptions& limits) {
  NamedTensors given = options.inputs;
  if (options.encoder) run_encoder(*options.encoder, given, limits);
  if (given.contains(kStates)) {
    const Shape& shape = given.at(kStates).shape();
    require(shape.size() == 3 && shape[0] == 1,
            "expected encoder states of the shape [1, positions, features], found {}", shape);
    given.emplace(kStatesMask, ones({1, shape[1]}));
  }
  return given;
}

}  // namespace flatrun::runtime::generate
