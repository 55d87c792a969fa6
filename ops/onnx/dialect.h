#pragma once

#include <memory>

#include "ops/dialect/dialect.h"

namespace flatrun::ops::onnx {

std::unique_ptr<Dialect> make_dialect();

}  // namespace flatrun::ops::onnx
