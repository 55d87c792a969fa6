#include "graph/formats/onnx/external_data.h"

#include <optional>

#include "graph/base/check.h"

namespace flatrun::graph {
namespace {

namespace fs = std::filesystem;

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

// The folder that a symbolic link points into, even if what it finds there is another link. For a file, its own.
fs::path linked_folder(const fs::path& path) {
  const fs::path target = fs::is_symlink(path) ? path.parent_path() / fs::read_symlink(path) : path;
  return fs::weakly_canonical(target.parent_path());
}

// In Hugging Face's cache, a snapshot's files link into CACHE/REPOSITORY/blobs. An entry there is the file, or a link
// to CACHE/blobs/HH/HASH, which repositories share. This is CACHE, if the path is of that last form.
std::optional<fs::path> cache_that_shares(const fs::path& real) {
  constexpr std::size_t kHashDigits = 64;
  const std::string hash = real.filename();
  const fs::path store = real.parent_path().parent_path();
  const bool is_shared = hash.size() == kHashDigits &&
                         hash.find_first_not_of("0123456789abcdef") == std::string::npos &&
                         real.parent_path().filename() == hash.substr(0, 2) && store.filename() == "blobs";
  return is_shared ? std::optional(store.parent_path()) : std::nullopt;
}

// Whether a link of the model's folder may lead to `real`: only if that lies where a download cache has put the model.
bool is_cached_with(const fs::path& real, const fs::path& model) {
  const fs::path real_model = fs::weakly_canonical(model);
  if (real.parent_path() == real_model.parent_path()) return true;
  const std::optional<fs::path> data_cache = cache_that_shares(real);
  const std::optional<fs::path> model_cache = cache_that_shares(real_model);
  if (data_cache && model_cache) return data_cache == model_cache;
  // At most one of the two is shared, and the other must be the repository's own.
  const fs::path blobs = linked_folder(model);
  const fs::path own = data_cache ? real_model : real;
  return blobs.filename() == "blobs" && own.parent_path() == blobs &&
         (data_cache ? data_cache : model_cache) == blobs.parent_path().parent_path();
}

fs::path locate(const std::string& location, const fs::path& model) {
  const fs::path folder = fs::weakly_canonical(model.parent_path());
  const fs::path named = (folder / location).lexically_normal();
  fs::path real = fs::weakly_canonical(named);
  require_intact(is_inside(named, folder) && (is_inside(real, folder) || is_cached_with(real, model)),
                 "it lies outside the model's folder");
  return real;
}

}  // namespace

ExternalData::ExternalData(const std::string& model_path, bool map_files)
    : model_(fs::absolute(model_path)), map_files_(map_files) {}

const SharedFile& ExternalData::file(const std::string& location) {
  SharedFile& named = by_location_[location];
  if (named) return named;
  require_supported(!model_.empty(), "a model in memory cannot read other files, so load the model by its path");
  const OpenFile opened(paths_.emplace_back(locate(location, model_)));
  SharedFile& content = by_identity_[opened.identity()];
  if (!content) content = read(opened);
  return named = content;
}

SharedFile ExternalData::read(const OpenFile& opened) {
  if (map_files_) return std::make_shared<const FileContent>(opened, Keeping::kInPlace);
  if (opened.size() > room_in_memory_) return std::make_shared<const FileContent>(opened, Keeping::kSnapshot);
  room_in_memory_ -= opened.size();
  return std::make_shared<const FileContent>(opened, Keeping::kMemory);
}

}  // namespace flatrun::graph
