// Whether this process can still use a GPU. A fatal error ends that for good, and so does being forked from a process
// that had opened one.
#pragma once

#include <string>
#include <string_view>

namespace flatrun::kernels::gpu {

void note_opening();
void note_fatal_error(std::string_view message);

// Whether the driver's state in this process is a copy of an ancestor's. None of it may be used, or even freed.
bool is_inherited();

// Empty while a GPU may work.
std::string why_unusable();

// Throws that reason, if there is one.
void require_usable();

}  // namespace flatrun::kernels::gpu
