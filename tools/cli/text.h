// Showing tensors and names to people.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flatrun/flatrun.h"

namespace flatrun::cli {

// With control characters and invalid UTF-8 escaped, so that a name from a file cannot drive the terminal.
std::string printable(std::string_view name);

// Nested brackets as in NumPy. A large tensor shows its corners, and then its range and mean.
std::string format_tensor(const Tensor& tensor);

// With as many digits as tell it from its neighbours.
std::string format_exactly(const Tensor& tensor, std::size_t index);

// The index on each axis of the element at this row-major position.
Shape index_of(std::size_t position, const Shape& shape);

// "node 'name' (op)", or "a constant".
std::string producer_of(const Model& model, const std::string& tensor);

// "1.5 MiB"
std::string format_size(std::size_t bytes);

// "640x480" or "1,3,224,224". Nothing if it is neither.
std::optional<Shape> parse_extents(std::string_view extents);

// In lower case, with its dot.
std::string extension_of(const std::string& path);

// "float32[batch, 3, ?]"
std::string format_declared_type(const TensorInfo& info);

using Rows = std::vector<std::vector<std::string>>;

// Aligned columns, each line after `indent`. `alignment` has '<' or '>' for each column.
void print_table(const Rows& rows, std::string_view alignment, std::string_view indent = "");

}  // namespace flatrun::cli
