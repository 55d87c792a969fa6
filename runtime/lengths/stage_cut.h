// A template has one length. A stage may have two, and be done with one of them early: a speech model turns letters
// into frames, and all that follows sees only the frames. Cut there, most of the stage can have a template.
#pragma once

#include <cstddef>
#include <optional>

#include "runtime/lengths/stage_template.h"

namespace flatrun::runtime {

// The position after the last task that sees the length along these axes, if that is early in the stage. A stage may
// end anywhere, so this need not be proved for other lengths.
std::optional<std::size_t> find_cut(const StageSite& site, const Slots& slots, const GrowingAxes& axes);

}  // namespace flatrun::runtime
