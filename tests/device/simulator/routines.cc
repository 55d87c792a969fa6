#include "tests/device/simulator/routines.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "tests/device/simulator/memory.h"

namespace flatrun::test::simulator {
namespace {

using namespace kernels::gpu;
using Numbers = std::vector<double>;

std::byte* checked(const Operands& data, int operand, DType dtype, Int count) {
  auto* address = data.at<std::byte>(operand);
  expect(is_in(Space::kDevice, address, count * size_of(dtype)), "a routine's operand is within device memory");
  expect(reinterpret_cast<std::uintptr_t>(address) % kDeviceAlignment == 0, "a routine's operand is aligned");
  return address;
}

Numbers read(const Operands& data, int operand, DType dtype, Int count, bool tf32 = false) {
  Numbers values(count);
  cast_function(dtype, DType::kFloat64)(checked(data, operand, dtype, count), values.data(), count);
  constexpr std::uint64_t kElevenBits = ~std::uint64_t{0} << 42;
  if (tf32) {
    for (double& value : values) value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & kElevenBits);
  }
  return values;
}

void write(const Numbers& values, const Operands& data, DType dtype) {
  cast_function(DType::kFloat64, dtype)(values.data(), checked(data, 0, dtype, std::ssize(values)), std::ssize(values));
}

Int batch_size(const Gemm::Matrix& matrix, Int batch) {
  return matrix.rows * matrix.columns + (batch - 1) * matrix.batch_stride;
}

// The rows or the columns of op(matrix), one after the other.
Numbers lines_of(const Numbers& all, const Gemm::Matrix& matrix, Int index, bool by_rows) {
  const double* stored = &all[index * matrix.batch_stride];
  Numbers lines(stored, stored + matrix.rows * matrix.columns);
  if (by_rows == matrix.transposed) return lines;
  for (Int i = 0; i < std::ssize(lines); ++i) lines[i % matrix.rows * matrix.columns + i / matrix.rows] = stored[i];
  return lines;
}

// Calls visit(position, tap, pixel) for each cell of each window that is in the image, and checks the result's shape.
template <class Visit>
void slide(const Sliding& window, const Ints& dilations, const Visit& visit) {
  const Int axes = std::ssize(window.size);
  expect(axes == 2 || axes == 3, "an image has two or three spatial axes");
  for (Int axis = 0; axis < axes; ++axis) {
    const Int room = window.image[axis + 2] + 2 * window.padding[axis] - (window.size[axis] - 1) * dilations[axis] - 1;
    expect(room >= 0 && window.result[axis + 2] == room / window.strides[axis] + 1, "the result has the implied shape");
  }
  const Int taps = element_count(window.size);
  for (Int position = 0; position < element_count(window.result) / window.result[1]; ++position) {
    for (Int tap = 0; tap < taps; ++tap) {
      Int positions_left = position;
      Int taps_left = tap;
      Int pixel = 0;
      Int stride = 1;
      bool inside = true;
      for (Int axis = axes - 1; axis >= 0; --axis) {
        const Int at = positions_left % window.result[axis + 2] * window.strides[axis] - window.padding[axis] +
                       taps_left % window.size[axis] * dilations[axis];
        inside &= at >= 0 && at < window.image[axis + 2];
        pixel += at * stride;
        stride *= window.image[axis + 2];
        positions_left /= window.result[axis + 2];
        taps_left /= window.size[axis];
      }
      if (inside) visit(position, tap, pixel + positions_left * stride);
    }
  }
}

double dot(const double* a, const double* b, Int count) { return std::transform_reduce(a, a + count, b, 0.0); }

}  // namespace

void compute(const Gemm& gemm, const Operands& data) {
  const Int m = gemm.d.rows;
  const Int n = gemm.d.columns;
  const Int k = gemm.a.transposed ? gemm.a.rows : gemm.a.columns;
  expect(m * n * k > 0 && m == (gemm.a.transposed ? gemm.a.columns : gemm.a.rows) &&
             k == (gemm.b.transposed ? gemm.b.columns : gemm.b.rows) &&
             n == (gemm.b.transposed ? gemm.b.rows : gemm.b.columns),
         "a product's extents match");
  const Numbers a = read(data, 1, gemm.operand_dtype, batch_size(gemm.a, gemm.batch), gemm.tf32);
  const Numbers b = read(data, 2, gemm.operand_dtype, batch_size(gemm.b, gemm.batch), gemm.tf32);
  const Numbers bias = gemm.bias ? read(data, 3, gemm.dtype, m) : Numbers(m);
  const Int size = batch_size(gemm.d, gemm.batch);
  Numbers d = gemm.c ? read(data, 4, gemm.dtype, size) : Numbers(size);
  for (Int index = 0; index < gemm.batch; ++index) {
    const Numbers rows = lines_of(a, gemm.a, index, true);
    const Numbers columns = lines_of(b, gemm.b, index, false);
    for (Int i = 0; i < m * n; ++i) {
      double& x = d[index * gemm.d.batch_stride + i];
      x += gemm.alpha * dot(&rows[i % m * k], &columns[i / m * k], k) + bias[i % m];
      if (gemm.relu && !(x > 0)) x = 0;
    }
  }
  write(d, data, gemm.dtype);
}

void compute(const Convolution& convolution, const Operands& data) {
  const Sliding& window = convolution.window;
  const Int filters = convolution.filters[0];
  const Int depth = convolution.filters[1];
  const Int taps = element_count(window.size);
  expect(filters == window.result[1] && depth * convolution.groups == window.image[1], "the filters suit the images");
  const Numbers x = read(data, 1, window.dtype, element_count(window.image), convolution.tf32);
  const Numbers w = read(data, 2, window.dtype, element_count(convolution.filters), convolution.tf32);
  Numbers y(element_count(window.result));
  slide(window, convolution.dilations, [&](Int position, Int tap, Int pixel) {
    for (Int filter = 0; filter < filters; ++filter) {
      const Int group = filter / (filters / convolution.groups);
      y[position * filters + filter] +=
          dot(&x[pixel * window.image[1] + group * depth], &w[(filter * taps + tap) * depth], depth);
    }
  });
  write(y, data, window.dtype);
}

void compute(const Pooling& pooling, const Operands& data) {
  const Sliding& window = pooling.window;
  const Int channels = window.image[1];
  const Numbers x = read(data, 1, window.dtype, element_count(window.image));
  Numbers y(element_count(window.result));
  Numbers cells(y.size() / channels);
  slide(window, Ints(window.size.size(), 1), [&](Int position, Int, Int pixel) {
    ++cells[position];
    for (Int c = 0; c < channels; ++c) y[position * channels + c] += x[pixel * channels + c];
  });
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] /=
        pooling.mode == Pooling::Mode::kMean ? cells[i / channels] : static_cast<double>(element_count(window.size));
  }
  write(y, data, window.dtype);
}

}  // namespace flatrun::test::simulator
