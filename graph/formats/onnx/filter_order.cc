// The weights of 16 filters are rows of 8 lanes. In either order, a lane holds two filters: with narrow blocks, one in
// each half of the rows, and with wide ones, in alternate rows. So each lane is cut into quarters, by half and by
// parity, and their energies are compared in the three ways of pairing them. The right order sets one filter against
// the other. The wrong one mixes the two, and so shows as much contrast as the third pairing, which mixes them too.
#include "graph/formats/onnx/filter_order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "graph/base/interruption.h"

namespace flatrun::graph {
namespace {

constexpr Int kEnoughFilters = 2048;
constexpr double kConvincing = 5;  // standard errors; chance gives that less than once in a million times

using Lanes = std::array<double, kNarrowBlock>;
using Quarters = std::array<Lanes, 4>;  // by 2 * half + parity

// How far one pairing's contrast is from that of chance: above it, or below it if the filters were normalised.
class Evidence {
 public:
  void add(double contrast, double chance) {
    const double scale = contrast * contrast + chance * chance;  // so that a few dead filters do not drown the rest
    const double excess = scale > 0 ? (contrast * contrast - chance * chance) / scale : 0;
    sum_ += excess;
    squares_ += excess * excess;
  }

  bool outweighs(const Evidence& other) const {
    return standard_errors() >= std::max(kConvincing, 2 * other.standard_errors());
  }

 private:
  double standard_errors() const { return squares_ > 0 ? std::abs(sum_) / std::sqrt(squares_) : 0; }

  double sum_ = 0;
  double squares_ = 0;
};

// Less their mean over the lanes, which only shows what channels and taps the rows are for. Empty if one is not finite.
std::optional<Quarters> log_energies(std::span<const float> block) {
  Quarters quarters{};
  for (std::size_t i = 0; i < block.size(); ++i) {
    const std::size_t half = 2 * i < block.size() ? 0 : 1;
    quarters[2 * half + i / kNarrowBlock % 2][i % kNarrowBlock] += double{block[i]} * block[i];
  }
  for (Lanes& lanes : quarters) {
    for (double& energy : lanes) energy = std::log(energy);
    const double mean = std::reduce(lanes.begin(), lanes.end()) / kNarrowBlock;
    if (!std::isfinite(mean)) return std::nullopt;
    for (double& energy : lanes) energy -= mean;
  }
  return quarters;
}

}  // namespace

std::optional<Int> block_size_of_filters(const std::vector<StoredTensor>& weights) {
  Evidence narrow;
  Evidence wide;
  Int seen = 0;
  for (const StoredTensor& stored : weights) {
    if (seen >= kEnoughFilters && (narrow.outweighs(wide) || wide.outweighs(narrow))) break;
    const Int filters = stored.type.shape[0];
    if (stored.type.dtype != DType::kFloat32 || element_count(stored.type.shape) == 0) continue;
    const Tensor tensor = stored.load();
    const std::size_t filter_size = tensor.size() / filters;
    for (Int first = 0; first + kWideBlock <= filters; first += kWideBlock) {
      note_work(static_cast<Int>(kWideBlock * filter_size));
      const auto quarters = log_energies(tensor.values<float>().subspan(first * filter_size, kWideBlock * filter_size));
      if (!quarters) continue;
      const auto& [a, b, c, d] = *quarters;
      for (Int lane = 0; lane < kNarrowBlock; ++lane) {
        const double chance = (a[lane] + d[lane]) - (b[lane] + c[lane]);
        narrow.add((a[lane] + b[lane]) - (c[lane] + d[lane]), chance);
        wide.add((a[lane] + c[lane]) - (b[lane] + d[lane]), chance);
      }
      seen += kWideBlock;
    }
  }
  if (narrow.outweighs(wide)) return kNarrowBlock;
  if (wide.outweighs(narrow)) return kWideBlock;
  return std::nullopt;
}

}  // namespace flatrun::graph
