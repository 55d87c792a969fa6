#pragma once

#include "flatrun/c_api.h"
#include "flatrun/model.h"

namespace flatrun::c_api {

// Throws if the model has been destroyed.
Model from_c(const flatrun_model* model);

}  // namespace flatrun::c_api
