#include "runtime/c_api/model.h"

#include <deque>

#include "runtime/c_api/bindings.h"
#include "runtime/c_api/handles.h"
#include "runtime/c_api/options.h"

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
  static constexpr std::string_view kName = "the model";

  Model model;
  InfoList inputs{model.inputs()};
  InfoList outputs{model.outputs()};
  MetadataList metadata{model.metadata()};
};

using OpenModels = Handles<flatrun_model, const OpenModel>;

template <class Load>
flatrun_status* open(const flatrun_model_options* options, flatrun_model** model, const Load& load) {
  return guarded([&] {
    if (model != nullptr) *model = nullptr;
    const ModelOptions converted = from_c(options);  // first, so that its ops are released whatever fails
    not_null(model, "the place for the model");
    *model = OpenModels::all().add(std::make_shared<const OpenModel>(load(converted)));
  });
}

}  // namespace

Model from_c(const flatrun_model* model) { return OpenModels::all().at(model)->model; }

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
    const Model source = from_c(model);
    Bindings bindings(inputs, input_count, outputs, output_count);
    source.run_into(bindings.inputs, bindings.outputs, from_c(options));
    bindings.require_given_types();
    bindings.hand_over();
  });
}

flatrun_status* flatrun_model_warm_up(const flatrun_model* model, const flatrun_named_shape* shapes, size_t count,
                                      const flatrun_run_options* options) {
  return guarded([&] {
    std::map<std::string, Shape> by_name;
    for (const auto& [name, rank, extents] : list(shapes, count, "the list of shapes")) {
      by_name[not_null(name, "the name of a shape")] = shape_from_c(rank, extents);
    }
    from_c(model).warm_up(by_name, {}, from_c(options));
  });
}

flatrun_status* flatrun_model_trim(const flatrun_model* model) {
  return guarded([&] { from_c(model).trim(); });
}

void flatrun_model_destroy(flatrun_model* model) { OpenModels::all().take(model); }
