#pragma once

#include <cstdint>
#include <string>

namespace flatrun::graph {

void append_utf8(std::string& string, std::uint32_t letter);

}  // namespace flatrun::graph
