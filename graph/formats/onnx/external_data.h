#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "graph/base/file.h"
#include "graph/graph.h"

namespace flatrun::graph {

// Finds and reads the data files of one ONNX model, which must not be able to name other files of the machine.
class ExternalData {
 public:
  // For a model in memory, which can have none.
  ExternalData() = default;
  ExternalData(const std::string& model_path, bool map_files);

  // `location` is as the model gives it.
  const SharedFile& file(const std::string& location);

  // Of the files that have been read, without links.
  const Names& paths() const { return paths_; }

 private:
  SharedFile read(const OpenFile& opened);

  std::filesystem::path model_;
  bool map_files_ = false;
  std::size_t room_in_memory_ = kMostModelBytesInMemory;  // for all together, as each weight may have a file
  std::map<std::string, SharedFile> by_location_;
  std::map<OpenFile::Identity, SharedFile> by_identity_;  // one file under many names is copied once
  Names paths_;
};

}  // namespace flatrun::graph
