#include "runtime/execute/aliasing.h"

#include <algorithm>
#include <cstring>

namespace flatrun::runtime {

std::span<const std::size_t> OverlapFinder::find(std::span<const Tensor> outputs, std::span<const Tensor> inputs) {
  ranges_.clear();
  ranges_.reserve(outputs.size() + inputs.size());  // outputs are often empty only in the first run
  found_.clear();
  for (std::size_t index = 0; index < outputs.size() + inputs.size(); ++index) {
    const Tensor& tensor = index < outputs.size() ? outputs[index] : inputs[index - outputs.size()];
    const auto begin = reinterpret_cast<std::uintptr_t>(tensor.data());
    if (const std::size_t size = tensor.byte_size(); size > 0) ranges_.push_back({begin, begin + size, index});
  }
  if (ranges_.size() == 2 && ranges_[0].begin > ranges_[1].begin) std::swap(ranges_[0], ranges_[1]);
  if (ranges_.size() > 2) std::ranges::sort(ranges_, {}, &Range::begin);  // a tiny model would notice the call
  std::uintptr_t covered = 0;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    const auto [begin, end, index] = ranges_[i];
    const bool overlaps = begin < covered || (i + 1 < ranges_.size() && ranges_[i + 1].begin < end);
    if (overlaps && index < outputs.size()) found_.push_back(index);
    covered = std::max(covered, end);
  }
  return found_;
}

void copy_elements(const Tensor& from, Tensor& to) {
  if (from.dtype() == DType::kString) {
    std::ranges::copy(from.values<std::string>(), to.values<std::string>().begin());
  } else if (from.size() > 0) {
    std::memcpy(to.data(), from.data(), from.byte_size());
  }
}

}  // namespace flatrun::runtime
