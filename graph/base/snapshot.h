#pragma once

#include "graph/base/open_file.h"

namespace flatrun::graph {

// Copies the file to one without a name, in $TMPDIR or, if that is not set, in /var/tmp or /tmp. Nothing else can write
// to the copy, and the system frees it with its last descriptor or mapping. None if no such folder is on a disk that
// can be written and has room.
Descriptor take_snapshot(const OpenFile& file);

}  // namespace flatrun::graph
