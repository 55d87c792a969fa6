#include "tools/cli/results.h"

#include <fmt/format.h>

#include "flatrun/tensor_io.h"
#include "graph/check.h"
#include "graph/json/tensor.h"
#include "graph/numpy/npy.h"
#include "tools/cli/text.h"

namespace flatrun::cli {
namespace {

std::string as_text(const Results& results) {
  std::string lines;
  for (const auto& [name, tensor] : results)
    lines += text("{}: {}\n{}\n", printable(name), tensor.type(), format_tensor(tensor));
  return lines;
}

std::string as_json(const Results& results) {
  std::string json;
  for (const auto& [name, tensor] : results) {
    json += text(R"({}  {}: {{"dtype": "{}", "shape": {}, "data": )", json.empty() ? "{\n" : ",\n",
                 graph::to_text(name), tensor.dtype(), tensor.shape());
    graph::append_json_elements(tensor, graph::Nesting::kNested, json);
    json += '}';
  }
  return json + "\n}\n";
}

// A spreadsheet would run text that starts like a formula.
std::string csv_cell(std::string_view content) {
  std::string cell = (content.find_first_of("=+-@") == 0 ? "'" : "") + printable(content);
  if (cell.find_first_of(",;\"") == std::string::npos && !cell.empty()) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::size_t row_count(const Tensor& tensor) { return tensor.shape().empty() ? 1 : tensor.shape()[0]; }

// A line for each row of the outputs, which stand side by side.
std::string as_csv(const Results& results) {
  const std::size_t rows = row_count(results[0].tensor);
  std::string csv;
  for (const auto& [name, tensor] : results) {
    require(row_count(tensor) == rows,
            "a table needs outputs with as many rows, but '{}' is {} and '{}' is {}; choose with --output",
            results[0].name, results[0].tensor.type(), name, tensor.type());
    require(tensor.size() > 0, "a table cannot show '{}', which is {}", name, tensor.type());
    const std::size_t columns = tensor.size() / rows;
    for (std::size_t i = 0; i < columns; ++i) csv += csv_cell(columns == 1 ? name : text("{}[{}]", name, i)) + ',';
  }
  csv.back() = '\n';
  for (std::size_t row = 0; row < rows; ++row) {
    for (const auto& [name, tensor] : results) {
      const std::size_t columns = tensor.size() / rows;
      for (std::size_t i = row * columns; i < (row + 1) * columns; ++i) {
        csv += tensor.dtype() == DType::kString ? csv_cell(tensor.values<std::string>()[i]) : format_exactly(tensor, i);
        csv += ',';
      }
    }
    csv.back() = '\n';
  }
  return csv;
}

}  // namespace

void print_results(const Results& results, Format format) {
  fmt::print("{}", format == Format::kJson  ? as_json(results)
                   : format == Format::kCsv ? as_csv(results)
                                            : as_text(results));
}

void save_results(const Results& results, const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".json") return save_file(path, as_json(results));
  if (extension == ".csv") return save_file(path, as_csv(results));
  if (extension == ".npy") {
    require(results.size() == 1, "a .npy file holds one array, and there are {}; use .npz or --output", results.size());
    return save_file(path, graph::encode_npy(results[0].tensor));
  }
  NamedTensors tensors;
  for (const auto& [name, tensor] : results)
    require(tensors.emplace(name, tensor).second, "two results are named '{}'", name);
  save_tensors(path, tensors);
}

void save_file(const std::string& path, const std::string& content) try {
  graph::AtomicFile file(path);
  file.write(std::as_bytes(std::span(content)));
  file.commit();
} catch (...) {
  rethrow_in(path);
}

}  // namespace flatrun::cli
