// What exporters call the inputs and outputs of a language model's cache.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace flatrun::runtime {

// The names that the next value of this input may have, the likeliest first. Empty unless it is named like a cache.
std::vector<std::string> usual_output_names(std::string_view input);

// Whether this input is named like the keys or values of an encoder, which a decoder computes once or only reads.
bool is_encoder_cache_name(std::string_view input);

}  // namespace flatrun::runtime
