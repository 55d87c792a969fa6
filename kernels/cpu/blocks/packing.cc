#include "kernels/cpu/blocks/packing.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "graph/tensor/convert_element.h"
#include "kernels/cpu/loops/pacing.h"
#include "kernels/weight_cache.h"
#include "ops/primitives/movement.h"

namespace flatrun::kernels::cpu::blocks {
namespace {

struct Source {
  const std::uint8_t* column(Int index) const {
    return static_cast<const std::uint8_t*>(codes.data()) + index * codes.shape()[1];
  }

  Tensor codes;
  Tensor scales;
  Tensor zeros;
};

// Identifies the elements of a constant, whatever their shape.
ops::Digest digest_of_elements(const ops::Constant& constant) {
  if (!constant.folded) return constant.digest;
  if (constant.folded->as<ops::Reshape>() != nullptr) return digest_of_elements(*constant.sources[0]);
  ops::Digest digest = constant.folded->digest();
  for (const ops::ConstantPtr& source : constant.sources) {
    digest = ops::digest_of(digest, source->type, digest_of_elements(*source));
  }
  return digest;
}

// Bytes often hold codes of fewer bits.
void choose_bits(const Source& source, Int depth, Layout& layout) {
  const int sign = source.codes.dtype() == DType::kInt8 ? 128 : 0;
  std::uint8_t low = 255;
  std::uint8_t high = 0;
  Pace pace;
  for (Int column = 0; column < source.codes.shape()[0] && high - low < 16; ++column, pace.note(depth)) {
    for (const std::uint8_t code : std::span(source.column(column), depth)) {
      low = std::min<std::uint8_t>(low, code ^ sign);
      high = std::max<std::uint8_t>(high, code ^ sign);
    }
  }
  layout.bits = high - low < 4 ? 2 : (high - low < 16 ? 4 : 8);
  layout.lowest_code = (layout.bits == 8 ? 0 : low) - sign;
}

// For the values less `shift`.
Parameter choose_type(const Tensor& tensor, int shift, Int width, Int offset) {
  const std::span values = tensor.values<float>();
  const auto all = [&](auto holds) {
    Pace pace;
    return std::ranges::all_of(values, [&](float value) {
      pace.note(8);
      return holds(value - static_cast<float>(shift));
    });
  };
  const float first = values[0] - static_cast<float>(shift);
  if (all([&](float x) { return x == first; })) return {Parameter::kUniform, first, offset, 0};
  const auto whole_below = [](float end) {
    return [end](float x) { return x >= 0 && x < end && static_cast<float>(static_cast<int>(x)) == x; };
  };
  if (all(whole_below(16))) return {Parameter::kNibble, 0, offset, width / 2};
  if (all(whole_below(256))) return {Parameter::kByte, 0, offset, width};
  if (all([](float x) { return std::isfinite(x) && convert<float>(convert<Float16>(x)) == x; })) {
    return {Parameter::kFloat16, 0, offset, 2 * width};
  }
  if (all([](float x) { return convert<float>(convert<BFloat16>(x)) == x; })) {
    return {Parameter::kBFloat16, 0, offset, 2 * width};
  }
  return {Parameter::kFloat32, 0, offset, 4 * width};
}

Layout choose_layout(const ops::BlockFormat& format, const Source& source, Int width) {
  Layout layout{.width = width, .bits = format.bits, .code_book = format.code_book};
  if (format.bits == 8) choose_bits(source, format.depth, layout);
  layout.group_size = format.blocks() == 1 || format.block_size % kLongGroup == 0 ? kLongGroup : kShortGroup;
  layout.groups = ceil_divide(format.depth, layout.group_size);
  layout.groups_per_block = std::min(ceil_divide(format.block_size, layout.group_size), layout.groups);
  layout.scales = choose_type(source.scales, 0, width, 0);
  layout.zeros = choose_type(source.zeros, layout.lowest_code, width, layout.scales.block_bytes);
  layout.codes_offset = round_up(layout.zeros.offset + layout.zeros.block_bytes, sizeof(std::uint32_t));
  return layout;
}

void pack_parameter(const Parameter& parameter, const Tensor& tensor, int shift, Int column, const Layout& layout,
                    std::byte* panel) {
  const Int width = layout.width;
  if (parameter.type == Parameter::kUniform) return;
  const Int blocks = tensor.shape()[1];
  const Int lane = column % width;
  const auto store = [&](auto stored) {
    std::byte* to = panel + parameter.offset;
    for (const float value : tensor.values<float>().subspan(column * blocks, blocks)) {
      stored(value - static_cast<float>(shift), to);
      to += layout.block_offset(1);
    }
  };
  const auto store_as = [&]<class T>(T /*type*/) {
    store([&](float x, std::byte* to) {
      const T element = convert<T>(x);
      std::memcpy(to + lane * sizeof(T), &element, sizeof(T));
    });
  };
  switch (parameter.type) {
    case Parameter::kNibble:
      return store([byte = lane % (width / 2), bit = lane / (width / 2) * 4](float x, std::byte* to) {
        to[byte] |= static_cast<std::byte>(static_cast<int>(x) << bit);
      });
    case Parameter::kByte:
      return store_as(std::uint8_t());
    case Parameter::kFloat16:
      return store_as(Float16());
    case Parameter::kBFloat16:
      return store_as(BFloat16());
    default:
      return store_as(float());
  }
}

// Puts each byte's code into `kBits` bits.
template <int kBits>
void narrow(const std::uint8_t* __restrict codes, Int depth, int lowest, std::uint8_t* __restrict to) {
  constexpr int kFields = 8 / kBits;
  const auto field = [&](Int term, int place) { return ((codes[term] - lowest) & 255) << place * kBits; };
  for (Int i = 0; i < depth / kFields; ++i) {
    int byte = 0;
    for (int place = 0; place < kFields; ++place) byte |= field(i * kFields + place, place);
    to[i] = byte;
  }
  for (Int term = depth - depth % kFields; term < depth; ++term) to[term / kFields] |= field(term, term % kFields);
}

// Swaps the bits of the mask with those `distance` above them.
std::uint32_t swap_bits(std::uint32_t word, std::uint32_t mask, int distance) {
  const std::uint32_t difference = (word ^ word >> distance) & mask;
  return word ^ difference ^ difference << distance;
}

// Fills the words of one column.
void pack_codes(const ops::BlockFormat& format, const Layout& layout, const std::uint8_t* codes,
                std::span<std::uint32_t> words) {
  std::ranges::fill(words, 0);
  auto* bytes = reinterpret_cast<std::uint8_t*>(words.data());
  if (format.bits < 8) {
    std::copy_n(codes, ceil_divide(format.depth, 8 / format.bits), bytes);
  } else {
    const auto convert = layout.bits == 8 ? narrow<8> : (layout.bits == 4 ? narrow<4> : narrow<2>);
    convert(codes, format.depth, layout.lowest_code, bytes);
  }
  // From the order of the terms to that of bit_of_term.
  if (layout.bits == 4) {
    for (std::uint32_t& word : words) word = swap_bits(swap_bits(word, 0x0000FF00, 8), 0x00F000F0, 4);
  } else if (layout.bits == 2) {
    for (std::uint32_t& word : words) word = swap_bits(swap_bits(word, 0x00CC00CC, 6), 0x0000F0F0, 12);
  }
}

void pack_panel(const ops::BlockFormat& format, const Layout& layout, const Source& source, Int index,
                std::byte* panel) {
  const Int width = layout.width;
  std::fill_n(panel, layout.panel_bytes(), std::byte());
  std::vector<std::uint32_t> words(layout.groups * layout.group_size * layout.bits / 32);
  for (Int column = index * width; column < std::min((index + 1) * width, source.codes.shape()[0]); ++column) {
    note_work(format.depth);
    pack_parameter(layout.scales, source.scales, 0, column, layout, panel);
    pack_parameter(layout.zeros, source.zeros, layout.lowest_code, column, layout, panel);
    pack_codes(format, layout, source.column(column), words);
    const Int group_words = layout.group_size * layout.bits / 32;
    for (Int group = 0; group < layout.groups; ++group) {
      auto* to = reinterpret_cast<std::uint32_t*>(panel + layout.group_offset(group)) + column % width;
      for (Int i = 0; i < group_words; ++i) to[i * width] = words[group * group_words + i];
    }
  }
}

}  // namespace

std::vector<int> matrix_inputs(const Request& request) {
  const auto count = static_cast<int>(request.inputs.size());
  return {1, count - 2, count - 1};
}

bool can_pack(const ops::BlockFormat& format, const Request& request) {
  return format.is_packable() && request.shape(1)[0] > 0 &&
         std::ranges::all_of(matrix_inputs(request), [&](int input) { return request.constant(input) != nullptr; });
}

PackedBlocks pack_blocks(const ops::BlockFormat& format, const Request& request, Int panel_width) {
  const std::vector inputs = matrix_inputs(request);
  const auto part = [&](int index) { return request.constant(inputs[index]); };
  ops::Digest key = ops::digest_of(format, request.inputs[1], panel_width);
  for (int i = 0; i < 3; ++i) key = ops::digest_of(key, digest_of_elements(*part(i)));

  // The layout depends on the data, so it is cached too, and another plan loads nothing.
  std::optional<Source> loaded;
  const auto source = [&]() -> const Source& {
    if (!loaded) loaded = {part(0)->load(), part(1)->load(), part(2)->load()};
    return *loaded;
  };
  const auto layout = std::static_pointer_cast<const Layout>(request.weights->find_or_make(
      key, sizeof(Layout), [&] { return std::make_shared<Layout>(choose_layout(format, source(), panel_width)); }));

  const Int panels = ceil_divide(request.shape(1)[0], panel_width);
  const auto pack = [&](const Tensor& /*codes*/, void* packed) {
    const Source& tensors = source();
    ThreadPool::shared(request.threads)->for_ranges(panels, layout->panel_bytes(), [&](Int begin, Int end) {
      for (Int i = begin; i < end; ++i) {
        pack_panel(format, *layout, tensors, i, static_cast<std::byte*>(packed) + i * layout->panel_bytes());
      }
    });
  };
  const ops::Constant codes{request.inputs[1], key, [&] { return source().codes; }};
  return {layout, request.weights->packed(codes, {}, checked_multiply(panels, layout->panel_bytes()), pack)};
}

}  // namespace flatrun::kernels::cpu::blocks
