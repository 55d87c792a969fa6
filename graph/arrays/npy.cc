#include "graph/arrays/npy.h"

#include <algorithm>
#include <array>
#include <boost/nowide/utf/utf.hpp>
#include <charconv>
#include <cstring>
#include <functional>
#include <iterator>
#include <utility>

#include "graph/base/check.h"
#include "graph/base/memory.h"
#include "graph/tensor/encoded_tensor.h"

namespace flatrun::graph {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

using Code = std::pair<std::string_view, DType>;
constexpr auto kCodes = std::to_array<Code>({
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},
    {"u8", DType::kUInt64},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
});

// The header is a Python dict. Returns it from the start of this key's value.
std::string_view field(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start = colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  require_intact(start != std::string_view::npos, "the .npy header has no '{}'", key);
  return header.substr(start);
}

Shape parse_shape(std::string_view tuple) {
  const std::size_t close = tuple.find(')');
  require_intact(tuple.starts_with('(') && close != std::string_view::npos, "the .npy header has a malformed shape");
  Shape shape;
  // Python 2 wrote an L after long integers.
  for (std::size_t at = 1; (at = tuple.find_first_not_of(", L", at)) < close;) {
    const auto [end, error] = std::from_chars(tuple.data() + at, tuple.data() + close, shape.emplace_back());
    require_intact(error == std::errc(), "the .npy header has a malformed shape");
    at = end - tuple.data();
  }
  return shape;
}

std::string with_header(std::string_view code, const Shape& shape, std::string_view elements) {
  std::string sizes;
  for (const Int size : shape) sizes += text("{},", size);
  std::string header = text("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", code, sizes);
  constexpr std::size_t kPreamble = kMagic.size() + 4;
  header.resize(round_up(kPreamble + header.size() + 1, kAlignment) - kPreamble, ' ');
  header.back() = '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  file += header;
  file += elements;
  return file;
}

std::string encode_strings(const Tensor& tensor) {
  std::size_t width = 1;
  for (const std::string& string : tensor.values<std::string>()) width = std::max(width, string.size());
  std::string elements;
  for (const std::string& string : tensor.values<std::string>()) {
    elements.append(string).append(width - string.size(), '\0');
  }
  return with_header(text("|S{}", width), tensor.shape(), elements);
}

// "S5" is five bytes for each string and "U5" five UTF-32 characters, padded with zeros.
Tensor decode_strings(std::string_view kind, const Shape& shape,
                      const std::function<Tensor(DType, Int width)>& letters_of) {
  Int width = 0;
  const auto [end, error] = std::from_chars(kind.begin() + 1, kind.end(), width);
  require_intact(error == std::errc() && end == kind.end() && width > 0,
                 "the .npy header has a malformed string width");
  const Tensor letters = letters_of(kind[0] == 'U' ? DType::kUInt32 : DType::kUInt8, width).to(DType::kUInt32);
  Tensor strings(DType::kString, shape);
  for (std::size_t start = 0; std::string& string : strings.values<std::string>()) {
    for (const std::uint32_t letter : letters.values<std::uint32_t>().subspan(start, width)) {
      if (kind[0] == 'U') {
        require_intact(letter <= 0x10FFFF, "{:#x} is not a Unicode character", letter);
        boost::nowide::utf::utf_traits<char>::encode(letter, std::back_inserter(string));
      } else {
        string += static_cast<char>(letter);
      }
    }
    string.erase(string.find_last_not_of('\0') + 1);
    start += width;
  }
  return strings;
}

}  // namespace

bool is_npy(Bytes bytes) { return as_text(bytes).starts_with(kMagic); }

Tensor decode_npy(Bytes bytes) {
  const std::string_view content = as_text(bytes);
  require_intact(is_npy(bytes), "not a .npy file");
  require_intact(content.size() >= 12, "the .npy file is truncated");
  const int version = static_cast<unsigned char>(content[kMagic.size()]);
  require_supported(version >= 1 && version <= 3, ".npy version {} is not supported", version);
  const std::size_t length_size = version == 1 ? 2 : 4;
  const std::size_t header_start = kMagic.size() + 2 + length_size;
  std::uint32_t length = 0;
  std::memcpy(&length, content.data() + kMagic.size() + 2, length_size);
  require_intact(length <= content.size() - header_start, "the .npy file is truncated");
  const std::string_view header = content.substr(header_start, length);

  require_supported(!field(header, "descr").starts_with('['),
                    "structured arrays are not supported; save each field by itself");
  std::string_view code = field(header, "descr").substr(1);
  code = code.substr(0, code.find_first_of("'\""));
  const std::string_view kind = code.substr(code.find_first_of("<>|=") + 1);
  const Shape shape = parse_shape(field(header, "shape"));
  const std::string_view order = field(header, "fortran_order");
  require_intact(order.starts_with("True") || order.starts_with("False"), "the .npy header has a malformed order");
  const Bytes elements = bytes.subspan(header_start + length);
  // Reads `width` adjacent numbers for each element.
  const auto numbers = [&](DType dtype, Int width) {
    const TensorType type{dtype, width == 1 ? shape : join(shape, {width})};
    require_intact(elements.size() >= byte_size(type), "the .npy file is truncated: {} needs {} bytes, found {}", type,
                   byte_size(type), elements.size());
    // Appending with np.save gives such a file, and so does a damaged shape.
    require_intact(elements.size() == byte_size(type), "{} bytes follow the array of {}",
                   elements.size() - byte_size(type), type);
    Encoding encoding{code.starts_with('>') ? std::endian::big : std::endian::little};
    if (order.starts_with("True")) {
      encoding.strides = row_major_strides(join({shape.rbegin(), shape.rend()}, {width}));
      std::reverse(encoding.strides.begin(), encoding.strides.end() - 1);
      encoding.strides.resize(type.shape.size());
    }
    return decode(elements, type, encoding);
  };
  if (kind.starts_with('S') || kind.starts_with('U')) return decode_strings(kind, shape, numbers);
  const auto* found = std::ranges::find(kCodes, kind, &Code::first);
  require_supported(found != kCodes.end(),
                    "the NumPy dtype '{:.40}' is not supported; use bool, integers, floats or strings", code);
  return numbers(found->second, 1);
}

std::string encode_npy(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return encode_strings(tensor);
  const Tensor plain = tensor.dtype() == DType::kBFloat16 ? tensor.to(DType::kFloat32) : tensor;
  const std::string_view code = std::ranges::find(kCodes, plain.dtype(), &Code::second)->first;
  return with_header(text("{}{}", code.ends_with('1') ? '|' : '<', code), plain.shape(),
                     {static_cast<const char*>(plain.data()), plain.byte_size()});
}

}  // namespace flatrun::graph
