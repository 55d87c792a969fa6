#include "kernels/cpu/plain/write_rows.h"

#include <algorithm>
#include <span>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/journal.h"
#include "ops/primitives/write_rows.h"

namespace flatrun::kernels::cpu::plain {
namespace {

enum Input : std::uint8_t { kCache, kRows, kPositions };

Kernel fixed_size(const ops::WriteRows& primitive, const Request& request) {
  const AxisSplit cache = split_at(request.shape(kCache), primitive.axis);
  const Int batch = request.shape(kCache)[0];
  const CacheUpdate update{.batch = batch,
                           .heads = cache.outer / batch,
                           .row_bytes = cache.inner * size_of(request.dtype()),
                           .old_rows = cache.extent,
                           .new_rows = primitive.extent,
                           .capacity = primitive.extent,
                           .count = request.shape(kRows)[primitive.axis]};
  return {"plain:write_rows", [update](const Context& context) { write_rows(context, update); }};
}

}  // namespace

void write_rows(const Context& context, const CacheUpdate& update) {
  const std::size_t row_bytes = update.row_bytes;
  const bool has_positions = context.inputs.size() > kPositions;
  const std::span positions(has_positions ? context.input<Int>(kPositions) : nullptr,
                            has_positions ? update.batch * update.count : 0);
  for (const Int position : positions) {
    if (position < 0 || position >= update.new_rows) fail_on_index(position, update.new_rows);
  }
  const bool is_in_place = context.output() == context.input(kCache);
  Journal* journal = is_in_place ? context.growth.journal : nullptr;

  const auto write_head = [&](Int head) {
    std::byte* rows = context.output() + head * update.capacity * row_bytes;
    const std::size_t old_bytes = update.old_rows * row_bytes;
    if (!is_in_place) std::copy_n(context.input(kCache) + head * old_bytes, old_bytes, rows);
    if (has_positions) std::fill(rows + old_bytes, rows + update.new_rows * row_bytes, std::byte{0});
    for (Int i = 0; i < update.count; ++i) {
      const Int position = has_positions ? positions[head / update.heads * update.count + i] : update.old_rows + i;
      if (journal != nullptr && position < update.old_rows) journal->save(rows + position * row_bytes, row_bytes);
      std::copy_n(context.input(kRows) + (head * update.count + i) * row_bytes, row_bytes, rows + position * row_bytes);
    }
  };
  const Int head_count = update.batch * update.heads;
  if (journal != nullptr) {  // which is for one thread
    for (Int head = 0; head < head_count; ++head) write_head(head);
    return;
  }
  const auto cost = static_cast<Int>((is_in_place ? update.count : update.new_rows) * row_bytes / 16);
  context.threads.for_ranges(head_count, cost, [&](Int begin, Int end) {
    for (Int head = begin; head < end; ++head) write_head(head);
  });
}

void add_write_rows(KernelTable& table) { table.add(fixed_size); }

}  // namespace flatrun::kernels::cpu::plain
