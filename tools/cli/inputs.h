// From the files and values that people have to the tensors that a model takes.
#pragma once

#include <string>
#include <vector>

#include "flatrun/flatrun.h"
#include "tools/cli/images.h"
#include "tools/cli/text_files.h"

namespace flatrun::cli {

struct InputOptions {
  std::vector<std::string> values;  // NAME=FILE or NAME=JSON; a model's only input needs no name
  std::string archive;
  ImageOptions image;
  TextOptions text;
};

NamedTensors load_inputs(const InputOptions& options, const Model& model, const std::vector<std::string>& outputs);

// The paths that load_inputs would read, among values that are none.
std::vector<std::string> input_files(const InputOptions& options);

// The input that the outputs depend on. Throws if there are several; `given` is what needs a name then.
std::string only_input(const Model& model, const std::vector<std::string>& outputs, const std::string& given);

}  // namespace flatrun::cli
