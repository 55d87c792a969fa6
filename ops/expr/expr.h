// The NumPy-like functions that ops and optimiser passes are written with. Each adds primitives to a Program, and
// returns their result.
// Axes may count from the end.
#pragma once

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "ops/expr/arithmetic.h"
#include "ops/expr/indexing.h"
#include "ops/expr/layers.h"
#include "ops/expr/reductions.h"
#include "ops/expr/shapes.h"
