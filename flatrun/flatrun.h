// The whole public API.
#pragma once

#include "flatrun/error.h"
#include "flatrun/graph_builder.h"
#include "flatrun/model.h"
#include "flatrun/ops.h"
#include "flatrun/precision.h"
#include "flatrun/tensor.h"
#include "flatrun/tensor_io.h"
