// What an encoder-decoder model's decoder is given of the encoder's work.
#pragma once

#include "flatrun/generate.h"
#include "runtime/generate/names.h"

namespace flatrun::runtime::generate {

// The names of what `encode` returns. Throws if neither the encoder nor a decoder takes one of the options' inputs.
Names encoded_names(const Model& decoder, const GenerateOptions& options);

// Runs the encoder, if there is one. Returns its states and their mask, and the inputs that it did not take.
NamedTensors encode(const GenerateOptions& options, const RunOptions& limits);

}  // namespace flatrun::runtime::generate
