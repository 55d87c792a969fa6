#include "graph/model_file.h"

#include <array>
#include <cstring>

#include "graph/check.h"
#include "graph/flatgraph/reader.h"
#include "graph/onnx/reader.h"

namespace flatrun::graph {
namespace {

void refuse_other_formats(std::string_view content) {
  struct Format {
    std::string_view magic;
    std::string_view description;
  };
  static constexpr auto kFormats = std::to_array<Format>({
      {"SDNB", "a SameDiff .sdnb container; save a plain FlatGraph with SameDiff.asFlatFile"},
      {"PK\3\4", "a ZIP archive, such as a .sdz, .npz or PyTorch file"},
      {"\x93NUMPY", "a NumPy array"},
      {"\x89HDF", "an HDF5 file"},
      {"GGUF", "a GGUF file"},
      {"\x1f\x8b", "compressed with gzip"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
  });
  require_intact(!content.empty(), "the file is empty");
  for (const Format& format : kFormats) {
    require_intact(!content.starts_with(format.magic), "not a FlatGraph or ONNX model: it is {}", format.description);
  }
  require_intact(content.size() < 8 || content.substr(4, 4) != "TFL3",
                 "not a FlatGraph or ONNX model: it is a TensorFlow Lite model");
}

// A FlatBuffer starts with the offset of its root table, which is near. No ONNX file starts with such bytes.
bool starts_like_flatbuffer(Bytes bytes) {
  std::uint32_t root = 0;
  if (bytes.size() < sizeof root) return false;
  std::memcpy(&root, bytes.data(), sizeof root);
  return root >= 4 && root < 256 && root % 4 == 0;
}

Graph read_file(const SharedFile& file, const std::string& path) {
  refuse_other_formats(as_text(file->bytes()));
  Graph graph = starts_like_flatbuffer(file->bytes()) ? read_flatgraph(file) : read_onnx(file, path);
  file->release(file->bytes());
  return graph;
}

}  // namespace

Graph read_model(const std::string& path) try {
  return read_file(std::make_shared<const MappedFile>(path), path);
} catch (...) {
  rethrow_in_file(path);
}

Graph read_model(Bytes content) try { return read_file(std::make_shared<const MappedFile>(content), ""); } catch (...) {
  rethrow_in_file("the model in memory");
}

}  // namespace flatrun::graph
