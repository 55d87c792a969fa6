// Space-to-depth moves square blocks of an image into its channels, and depth-to-space moves them back.
#pragma once

#include "ops/program/program.h"

namespace flatrun::ops {

struct Blocks {
  Int size = 1;
  bool channels_last = false;
  // Whether the place within a block is the major part of a channel's number, or the minor one.
  bool offset_is_major = true;
};

Value space_to_depth(Value image, const Blocks& blocks);
Value depth_to_space(Value image, const Blocks& blocks);

}  // namespace flatrun::ops
