#include "tools/server/served_model.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "flatrun/error.h"
#include "tools/server/failure.h"

namespace flatrun::server {
namespace {

constexpr std::size_t kMostVerdicts = 64;                 // requests can combine names without end
constexpr auto kLongestWarmUp = std::chrono::seconds(2);  // a loop need not end on zeros

graph::ServiceFacts facts_of_onnx(const Model& model) {
  graph::ServiceFacts facts{.output_mode = graph::OutputMode::kDeclared};
  for (const TensorInfo& output : model.outputs()) facts.declared_outputs.push_back(output.name);
  return facts;
}

std::map<std::string, graph::TensorKey> keys_by_name(const graph::ServiceFacts& facts) {
  std::map<std::string, graph::TensorKey> keys;
  for (const auto& [key, name] : facts.names) keys[name] = key;
  return keys;
}

// Empty if it cannot be read.
std::string content_of(const std::string& path) {
  std::error_code unreadable;
  const std::size_t size = std::filesystem::file_size(path, unreadable);
  if (unreadable) return "";
  std::string content(size, '\0');
  return std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content)) ? std::move(content) : "";
}

}  // namespace

std::optional<bool> BatchVerdicts::find(const Names& names) const {
  const std::scoped_lock lock(mutex_);
  const auto found = verdicts_.find(names);
  return found == verdicts_.end() ? std::nullopt : std::optional(found->second);
}

void BatchVerdicts::record(const Names& names, bool keeps_rows_apart) {
  const std::scoped_lock lock(mutex_);
  if (verdicts_.size() == kMostVerdicts) verdicts_.erase(verdicts_.begin());
  verdicts_.try_emplace(names, true).first->second &= keeps_rows_apart;  // two workers may each hold a trial
}

ServedModel::ServedModel(std::string served_name, Model loaded, std::optional<graph::ServiceFacts> flatgraph_facts)
    : name(std::move(served_name)),
      model(std::move(loaded)),
      is_flatgraph(flatgraph_facts.has_value()),
      facts(flatgraph_facts ? std::move(*flatgraph_facts) : facts_of_onnx(model)),
      keys(keys_by_name(facts)),
      results(model, facts.declared_outputs) {
  try {
    model.warm_up({}, {}, {.timeout = kLongestWarmUp});
  } catch (const Error& error) {
    // Zeros need not suit the model, so this is no reason to refuse it.
    log(fmt::format("model '{}' is not warmed up: {}", name, error.what()));
  }
}

SharedModel model_from_bytes(const std::string& name, std::span<const std::byte> content, const ModelOptions& options) {
  const Model model = Model::from_bytes(content, options);
  return std::make_shared<const ServedModel>(name, model, graph::read_service_facts(content));
}

SharedModel model_from_file(const std::string& name, const std::string& path, const ModelOptions& options,
                            bool may_change) {
  if (may_change) {
    try {
      const std::string content = content_of(path);
      return model_from_bytes(name, std::as_bytes(std::span(content)), options);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Only the path leads to an ONNX model's external data. Any other error comes again below, with the path.
    }
  }
  const Model model = Model::load(path, options);
  if (may_change) log(fmt::format("the files of model '{}' are mapped, so replace them only by renaming", name));
  return std::make_shared<const ServedModel>(name, model, graph::read_service_facts(path));
}

}  // namespace flatrun::server
