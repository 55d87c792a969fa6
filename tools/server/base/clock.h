#pragma once

#include <chrono>

namespace flatrun::server {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

}  // namespace flatrun::server
