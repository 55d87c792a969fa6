#include "graph/model_file.h"

#include <array>
#include <cstring>

#include "graph/check.h"
#include "graph/flatgraph/reader.h"
#include "graph/onnx/reader.h"

namespace flatrun::graph {
namespace {

// An .sdz file is a ZIP archive of .sdnb files, which are named after "model".
bool is_samediff_archive(std::string_view content) {
  constexpr std::size_t kNameLengthAt = 26;
  constexpr std::size_t kNameAt = 30;
  if (!content.starts_with("PK\3\4") || content.size() < kNameAt) return false;
  std::uint16_t length = 0;
  std::memcpy(&length, &content[kNameLengthAt], sizeof length);
  const std::string_view first_entry = content.substr(kNameAt, length);
  return first_entry == "model" || first_entry.ends_with(".sdnb");
}

void refuse_other_formats(std::string_view content) {
  struct Format {
    std::string_view magic;
    std::string_view description;
  };
  static constexpr auto kFormats = std::to_array<Format>({
      {"PK\3\4", "a ZIP archive, such as an .npz or a PyTorch file"},
      {"\x93NUMPY", "a NumPy array"},
      {"\x89HDF", "an HDF5 file"},
      {"GGUF", "a GGUF file"},
      {"\x1f\x8b", "compressed with gzip"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
  });
  require_intact(!content.empty(), "the file is empty");
  require_intact(!content.starts_with("SDNB") && !is_samediff_archive(content),
                 "not a FlatGraph or ONNX model: it is a SameDiff {}; load it in Java, and save a plain FlatGraph with "
                 "sameDiff.asFlatFile(new File(\"model.fb\"))",
                 content.starts_with("SDNB") ? ".sdnb container" : ".sdz archive");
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
