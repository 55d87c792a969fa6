#include <deque>
#include <mutex>
#include <unordered_map>

#include "graph/base/fork.h"
#include "runtime/c_api/options.h"
#include "runtime/c_api/status.h"
#include "runtime/c_api/tensor.h"

namespace flatrun::c_api {
namespace {

class InfoList {
 public:
  explicit InfoList(std::vector<TensorInfo> infos) : infos_(std::move(infos)) {
    for (const TensorInfo& info : infos_) {
      const flatrun_type type{info.dtype ? to_c(*info.dtype) : FLATRUN_UNKNOWN_DTYPE,
                              info.shape ? static_cast<int32_t>(info.shape->size()) : -1,
                              info.shape ? info.shape->data() : nullptr};
      pointers_.push_back(&views_.emplace_back(info.name.c_str(), type, info.has_value));
    }
  }

  void lend(const flatrun_tensor_info* const** infos, std::size_t* count) const {
    *not_null(infos, "the place for the list") = pointers_.data();
    *not_null(count, "the place for the count") = pointers_.size();
  }

 private:
  std::vector<TensorInfo> infos_;
  std::deque<flatrun_tensor_info> views_;
  std::vector<const flatrun_tensor_info*> pointers_;
};

class MetadataList {
 public:
  explicit MetadataList(std::map<std::string, std::string> metadata) : metadata_(std::move(metadata)) {
    for (const auto& [key, value] : metadata_) views_.push_back({key.c_str(), key.size(), value.c_str(), value.size()});
  }

  void lend(const flatrun_metadata_entry** entries, std::size_t* count) const {
    *not_null(entries, "the place for the list") = views_.data();
    *not_null(count, "the place for the count") = views_.size();
  }

 private:
  std::map<std::string, std::string> metadata_;
  std::vector<flatrun_metadata_entry> views_;
};

struct OpenModel {
  Model model;
  InfoList inputs{model.inputs()};
  InfoList outputs{model.outputs()};
  MetadataList metadata{model.metadata()};
};

// A handle is a number that is never used again, not an address. So a call that races with the model's destruction
// either gets the whole model or an error.
class OpenModels {
 public:
  // Never destroyed, so that threads may go on running while the process exits.
  static OpenModels& all() {
    const ForkGuard guard;
    static auto* const models = new OpenModels;
    return *models;
  }

  flatrun_model* add(Model model) {
    const auto open = std::make_shared<const OpenModel>(std::move(model));
    const std::scoped_lock lock(mutex_);
    auto* handle = reinterpret_cast<flatrun_model*>(++last_number_);  // NOLINT(performance-no-int-to-ptr)
    models_[handle] = open;
    return handle;
  }

  std::shared_ptr<const OpenModel> at(const flatrun_model* handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = models_.find(not_null(handle, "the model"));
    require(found != models_.end(), "the model has been destroyed");
    return found->second;
  }

  // The result is freed outside the lock, as that calls the caller's `release`.
  auto take(const flatrun_model* handle) {
    const std::scoped_lock lock(mutex_);
    return models_.extract(handle);
  }

 private:
  ForkSafeMutex mutex_;
  std::uintptr_t last_number_ = 0;
  std::unordered_map<const flatrun_model*, std::shared_ptr<const OpenModel>> models_;
};

template <class Load>
flatrun_status* open(const flatrun_model_options* options, flatrun_model** model, const Load& load) {
  return guarded([&] {
    if (model != nullptr) *model = nullptr;
    const ModelOptions converted = from_c(options);  // first, so that its ops are released whatever fails
    not_null(model, "the place for the model");
    *model = OpenModels::all().add(load(converted));
  });
}

NamedTensors named(std::span<const flatrun_binding> bindings, std::string_view role) {
  NamedTensors tensors;
  for (const auto& [name, tensor] : bindings) {
    require(name != nullptr, "an {} has no name", role);
    require(tensors.emplace(name, tensor == nullptr ? Tensor() : tensor->value).second, "{} '{}' is given twice", role,
            name);
  }
  return tensors;
}

void run(const Model& model, std::span<const flatrun_binding> inputs, std::span<flatrun_binding> outputs,
         const RunOptions& options) {
  const NamedTensors fed = named(inputs, "input");
  for (const auto& [name, tensor] : inputs) require(tensor != nullptr, "input '{}' is NULL", name);
  NamedTensors results = named(outputs, "output");
  model.run_into(fed, results, options);
  std::vector<std::unique_ptr<flatrun_tensor>> made;  // handed over once nothing can fail
  for (const auto& [name, given] : outputs) {
    const Tensor& result = results.find(name)->second;
    if (given != nullptr) {
      require(given->value.type() == result.type(), "output '{}' is {}, and the tensor given for it is {}", name,
              result.type(), given->value.type());
    }
    made.push_back(given == nullptr ? std::make_unique<flatrun_tensor>(result) : nullptr);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (made[i]) outputs[i].tensor = made[i].release();
  }
}

}  // namespace
}  // namespace flatrun::c_api

using namespace flatrun;
using namespace flatrun::c_api;

flatrun_status* flatrun_model_load(const char* path, const flatrun_model_options* options, flatrun_model** model) {
  return open(options, model, [&](const ModelOptions& how) { return Model::load(not_null(path, "the path"), how); });
}

flatrun_status* flatrun_model_from_bytes(const void* content, size_t size, const flatrun_model_options* options,
                                         flatrun_model** model) {
  return open(options, model, [&](const ModelOptions& how) {
    return Model::from_bytes(list(static_cast<const std::byte*>(content), size, "the content"), how);
  });
}

flatrun_status* flatrun_model_inputs(const flatrun_model* model, const flatrun_tensor_info* const** infos,
                                     size_t* count) {
  return guarded([&] { OpenModels::all().at(model)->inputs.lend(infos, count); });
}

flatrun_status* flatrun_model_outputs(const flatrun_model* model, const flatrun_tensor_info* const** infos,
                                      size_t* count) {
  return guarded([&] { OpenModels::all().at(model)->outputs.lend(infos, count); });
}

flatrun_status* flatrun_model_metadata(const flatrun_model* model, const flatrun_metadata_entry** entries,
                                       size_t* count) {
  return guarded([&] { OpenModels::all().at(model)->metadata.lend(entries, count); });
}

flatrun_status* flatrun_model_run(const flatrun_model* model, const flatrun_binding* inputs, size_t input_count,
                                  flatrun_binding* outputs, size_t output_count, const flatrun_run_options* options) {
  return guarded([&] {
    run(OpenModels::all().at(model)->model, list(inputs, input_count, "the list of inputs"),
        list(outputs, output_count, "the list of outputs"), from_c(options));
  });
}

flatrun_status* flatrun_model_warm_up(const flatrun_model* model, const flatrun_named_shape* shapes, size_t count,
                                      const flatrun_run_options* options) {
  return guarded([&] {
    std::map<std::string, Shape> by_name;
    for (const auto& [name, rank, extents] : list(shapes, count, "the list of shapes")) {
      by_name[not_null(name, "the name of a shape")] = shape_from_c(rank, extents);
    }
    OpenModels::all().at(model)->model.warm_up(by_name, {}, from_c(options));
  });
}

flatrun_status* flatrun_model_trim(const flatrun_model* model) {
  return guarded([&] { OpenModels::all().at(model)->model.trim(); });
}

void flatrun_model_destroy(flatrun_model* model) { OpenModels::all().take(model); }
