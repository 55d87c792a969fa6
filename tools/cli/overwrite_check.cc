#include "tools/cli/overwrite_check.h"

#include <filesystem>

#include "graph/base/check.h"
#include "graph/formats/model_file.h"

namespace flatrun::cli {

void require_not_read(const std::string& flag, const std::string& target, const RunSettings& settings,
                      const std::vector<std::string>& others) {
  std::error_code absent;
  if (!std::filesystem::exists(target, absent)) return;
  const auto require_other = [&](const std::vector<std::string>& paths, std::string_view role) {
    for (const std::string& path : paths) {
      require(!std::filesystem::equivalent(target, path, absent), "{} {} would write over {}, {}; name another file",
              flag, target, role, path);
    }
  };
  require_other({settings.model}, "the model");
  require_other(input_files(settings.inputs), "an input");
  require_other(others, "an input");
  graph::Names originals;
  graph::read_model(settings.model, /*map_file=*/true, &originals);
  require_other(originals, "the model's external data");
}

}  // namespace flatrun::cli
