// The flags that say how to read an image or a table.
#pragma once

#include <CLI/CLI.hpp>

#include "tools/cli/inputs.h"

namespace flatrun::cli {

void add_image_options(CLI::App& command, ImageOptions& image);
void add_text_options(CLI::App& command, TextOptions& options);

}  // namespace flatrun::cli
