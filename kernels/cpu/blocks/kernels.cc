#include "kernels/cpu/blocks/kernels.h"

#include <algorithm>

#include "kernels/cpu/blocks/product.h"
#include "kernels/formulas.h"

namespace flatrun::kernels::cpu::blocks {
namespace {

std::optional<Kernel> block_product(const ops::BlockProduct& primitive, const Request& request) {
  if (!can_pack(primitive.format, request)) return std::nullopt;
  const Int stride = simd::result_stride(request, primitive.epilogue);
  Product product(primitive, request, stride);
  Kernel kernel = simd::weighted_kernel(product.name(), primitive.epilogue);
  kernel.absorbed = matrix_inputs(request);
  kernel.scratch_bytes = product.scratch_bytes();
  kernel.heeds_stride = stride != request.result().shape.back();
  kernel.run = [product = std::move(product), epilogue = primitive.epilogue](const Context& context) {
    product.run(simd::Buffers::of(context, epilogue), context);
  };
  return kernel;
}

// Dequantises the whole panel that has the row, a few groups at a time: vectors are as quick as picking out one lane.
void gather_row(const Decoder& decoder, const PackedBlocks& table, Int row, Int depth, float* to) {
  constexpr Int kGroups = 4;
  constexpr Int kWidestPanel = 16 * kPanelVectors;
  alignas(64) std::array<float, kGroups * 2 * kWidestPanel> parameters;
  alignas(64) std::array<float, kGroups * kLongGroup * kWidestPanel> floats;
  const Layout& layout = *table.layout;
  const Int lane = row % layout.width;
  Pace pace;
  for (Int group = 0; group < layout.groups; group += kGroups, pace.note(kGroups * kLongGroup)) {
    const Piece piece{layout, table.panel(row / layout.width), {group, std::min(group + kGroups, layout.groups)}};
    decoder.read_parameters(piece, parameters.data());
    decoder.dequantize(piece, parameters.data(), lane + 1, floats.data(), layout.width);
    const Int count = std::min(piece.groups.end * layout.group_size, depth) - group * layout.group_size;
    for (Int term = 0; term < count; ++term) *to++ = floats[term * layout.width + lane];
  }
}

std::optional<Kernel> gather_blocks(const ops::GatherBlocks& primitive, const Request& request) {
  if (!can_pack(primitive.format, request)) return std::nullopt;
  const Decoder decoder = Decoder::best();
  const PackedBlocks table = pack_blocks(primitive.format, request, decoder.panel_width);
  const Int count = element_count(request.shape(0));
  const Int rows = request.shape(1)[0];
  const Int depth = primitive.format.depth;
  const auto run = [=, negatives = primitive.negatives](const Context& context) {
    context.threads.for_ranges(count, 4 * depth, [&](Int begin, Int end) {
      for (Int i = begin; i < end; ++i) {
        const Int row = resolve_index(context.input<Int>(0)[i], rows, negatives);
        if (row < 0) fail_on_index(context.input<Int>(0)[i], rows);
        gather_row(decoder, table, row, depth, context.output<float>() + i * depth);
      }
    });
  };
  return Kernel{.name = decoder.kernel_name("gather_blocks"), .run = run, .absorbed = matrix_inputs(request)};
}

}  // namespace

void add_all(KernelTable& table) {
  table.add(block_product);
  table.add(gather_blocks);
}

}  // namespace flatrun::kernels::cpu::blocks
