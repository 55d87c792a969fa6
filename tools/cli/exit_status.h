// Exit statuses.
#pragma once

namespace flatrun::cli {

inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;

}  // namespace flatrun::cli
