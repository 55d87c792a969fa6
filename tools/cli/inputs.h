// From the files and values that people have to the tensors that a model takes.
#pragma once

#include <string>
#include <vector>

#include "flatrun/flatrun.h"
#include "graph/csv/table.h"
#include "tools/cli/images.h"

namespace flatrun::cli {

struct InputOptions {
  std::vector<std::string> values;  // NAME=FILE or NAME=JSON; a model's only input needs no name
  std::string archive;
  ImageOptions image;
  graph::CsvOptions csv;
  bool in_batches = false;  // so a declared first extent says nothing of a file's
};

NamedTensors load_inputs(const InputOptions& options, const Model& model, const std::vector<std::string>& outputs);

// A NumPy archive or a JSON object. JSON's numbers get the dtypes that `declared` has for their names.
NamedTensors load_archive(const std::string& path, const std::vector<TensorInfo>& declared);

// The input that the outputs depend on. Throws if there are several; `given` is what needs a name then.
std::string only_input(const Model& model, const std::vector<std::string>& outputs, const std::string& given);

// Only the name if it is not among them.
TensorInfo find_info(const std::vector<TensorInfo>& tensors, const std::string& name);

}  // namespace flatrun::cli
