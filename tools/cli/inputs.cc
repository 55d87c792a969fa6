#include "tools/cli/inputs.h"

#include <filesystem>

#include "graph/check.h"
#include "graph/image/image.h"
#include "graph/json/tensor.h"
#include "graph/shape.h"
#include "graph/tensor_file.h"
#include "graph/utf8.h"
#include "tools/cli/text.h"

namespace flatrun::cli {
namespace {

bool exists(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

bool opens_json(std::string_view content) {
  const std::size_t start = content.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return start != std::string_view::npos && content.find_first_of("[{\"", start) == start;
}

// Both a name and a value may contain '=', so prefer the first split that names a file.
std::pair<std::string, std::string> split_input(const std::string& argument) {
  const std::size_t first = argument.find('=');
  for (std::size_t at = first; at != std::string::npos; at = argument.find('=', at + 1)) {
    if (exists(argument.substr(at + 1))) return {argument.substr(0, at), argument.substr(at + 1)};
  }
  if (first == std::string::npos || exists(argument) || graph::Json::accept(argument)) return {"", argument};
  return {argument.substr(0, first), argument.substr(first + 1)};
}

// The shape in which a model takes a table: as a sample for each row, or as one sample.
std::optional<Shape> table_shape(const Shape& table, const Shape& declared, bool in_batches) {
  std::vector<Shape> candidates{table};
  if (table[0] == 1 || table[1] == 1) candidates.insert(candidates.end(), {{table[0] * table[1]}, {}});
  if (declared.size() > 2) {
    candidates.push_back(join({table[0]}, {declared.begin() + 1, declared.end()}));
    candidates.push_back(join(Shape(declared.size() - 2, 1), table));
    candidates.push_back(join(Shape(declared.size() - 3, 1), join(table, {1})));
  }
  Shape pattern = declared;
  if (in_batches && !pattern.empty()) pattern[0] = -1;
  for (const Shape& shape : candidates) {
    const auto allows = [](Int wanted, Int extent) { return extent >= 0 && (wanted < 0 || wanted == extent); };
    if (std::ranges::equal(pattern, shape, allows) && element_count(shape) == element_count(table)) return shape;
  }
  return std::nullopt;
}

// Text has no dtype, and nor has a tensor inside an ONNX graph. Most of those are float32.
Tensor narrowed(const Tensor& tensor, const TensorInfo& target) {
  return !target.dtype && tensor.dtype() == DType::kFloat64 ? tensor.to(DType::kFloat32) : tensor;
}

Tensor read_table(std::string_view content, const TensorInfo& target, const InputOptions& options) {
  const auto fitted = [&](const Shape& table) {
    return target.shape ? table_shape(table, *target.shape, options.in_batches) : std::nullopt;
  };
  graph::CsvOptions csv = options.csv;
  csv.dtype = target.dtype;
  csv.fits = [&](const Shape& table) { return fitted(table).has_value(); };
  const Tensor table = narrowed(graph::decode_csv(content, csv), target);
  return table.reshaped(fitted(table.shape()).value_or(table.shape()));
}

Tensor read_json(std::string_view content, const TensorInfo& target) {
  return narrowed(graph::read_json_tensor(graph::parse_json(content), target.dtype), target);
}

Tensor read_file(const std::string& path, const TensorInfo& target, const InputOptions& options) try {
  const auto file = std::make_shared<const graph::MappedFile>(path);
  const std::string_view content = graph::as_text(file->bytes());
  const std::string extension = extension_of(path);
  require_intact(!content.empty(), "the file is empty");
  require_supported(extension != ".xlsx" && extension != ".xls" && extension != ".ods", "save the sheet as CSV");
  if (graph::is_image(file->bytes())) return prepare_image(graph::decode_image(file->bytes()), target, options.image);
  if (extension == ".csv" || extension == ".tsv") return read_table(content, target, options);
  if (extension == ".json" || opens_json(content)) return read_json(graph::decode_text(content), target);
  if (extension == ".txt") return read_table(content, target, options);
  if (const std::optional<Tensor> tensor = graph::decode_tensor(file)) return *tensor;
  fail(ErrorKind::kInvalidFile,
       "not a NumPy, ND4J or ONNX tensor, JSON, or a PNG or JPEG image; a table's name must end in .csv, .tsv or .txt");
} catch (...) {
  rethrow_in_file(path);
}

Tensor read_value(const std::string& value, const TensorInfo& target, const InputOptions& options) {
  if (exists(value) || !(opens_json(value) || graph::Json::accept(value))) return read_file(value, target, options);
  try {
    return read_json(value, target);
  } catch (...) {
    rethrow_in(text("input '{}'", target.name));
  }
}

}  // namespace

TensorInfo find_info(const std::vector<TensorInfo>& tensors, const std::string& name) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  return found == tensors.end() ? TensorInfo{name} : *found;
}

std::string only_input(const Model& model, const std::vector<std::string>& outputs, const std::string& given) {
  std::vector<TensorInfo> inputs = model.inputs_for(outputs);
  if (!std::ranges::all_of(inputs, &TensorInfo::has_value)) std::erase_if(inputs, std::mem_fn(&TensorInfo::has_value));
  if (inputs.size() == 1) return inputs[0].name;
  std::string names;
  for (const TensorInfo& input : inputs) names += text("{}'{}'", names.empty() ? ": " : ", ", input.name);
  fail(ErrorKind::kInvalidArgument, "say which input {0} is, as NAME={0}; the model needs {1}{2}", given, inputs.size(),
       names);
}

NamedTensors load_archive(const std::string& path, const std::vector<TensorInfo>& declared) {
  if (extension_of(path) != ".json") return load_tensors(path);
  try {
    const graph::Json json = graph::parse_json(graph::decode_text(graph::as_text(graph::MappedFile(path).bytes())));
    require_intact(json.is_object(), "expected an object with a member for each tensor");
    NamedTensors tensors;
    for (const auto& [name, value] : json.items()) {
      const TensorInfo target = find_info(declared, name);
      try {
        tensors[name] = narrowed(graph::read_json_tensor(value, target.dtype), target);
      } catch (...) {
        rethrow_in(text("'{}'", name));
      }
    }
    return tensors;
  } catch (...) {
    rethrow_in_file(path);
  }
}

NamedTensors load_inputs(const InputOptions& options, const Model& model, const std::vector<std::string>& outputs) {
  std::vector<TensorInfo> declared = model.inputs();
  std::ranges::move(model.constants(), std::back_inserter(declared));
  NamedTensors tensors = options.archive.empty() ? NamedTensors() : load_archive(options.archive, declared);
  for (const std::string& argument : options.values) {
    auto [name, value] = split_input(argument);
    if (name.empty()) name = only_input(model, outputs, value);
    model.inputs_for({name});  // a mistyped name would otherwise show as a file that cannot be read
    const Tensor tensor = read_value(value, find_info(declared, name), options);
    require(tensors.emplace(name, tensor).second, "the input '{}' is given twice", name);
  }
  return tensors;
}

}  // namespace flatrun::cli
