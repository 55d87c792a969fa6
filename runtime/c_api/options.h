#pragma once

#include "flatrun/c_api.h"
#include "flatrun/session.h"

namespace flatrun::c_api {

ModelOptions from_c(const flatrun_model_options* given);
SessionOptions from_c(const flatrun_session_options* given);
RunOptions from_c(const flatrun_run_options* given);

}  // namespace flatrun::c_api
