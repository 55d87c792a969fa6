#include "graph/formats/flatgraph/checksum.h"

#include <algorithm>
#include <array>
#include <new>

#include "graph/base/check.h"

namespace flatrun::graph {
namespace {

// In pieces, so that a large file is never resident as a whole.
void add_from(const FileContent& file, Bytes bytes, Checksum& checksum) {
  constexpr std::size_t kPiece = std::size_t{8} << 20;
  for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
    const Bytes piece = bytes.subspan(at, std::min(kPiece, bytes.size() - at));
    checksum.add(piece);
    file.release(piece);
  }
}

}  // namespace

Checksum::Checksum() : state_(XXH3_createState(), XXH3_freeState) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void Checksum::add(Bytes part) { XXH3_64bits_update(state_.get(), part.data(), part.size()); }

std::uint64_t Checksum::value() const { return XXH3_64bits_digest(state_.get()); }

void verify_checksum(const FileContent& file, const schema::Extension& extension) {
  const std::size_t size = extension.checked_size();
  if (size == 0) return;
  require_intact(size <= file.bytes().size(), "the file is truncated: it has {} of its {} bytes", file.bytes().size(),
                 size);
  const Bytes checked = file.bytes().first(size);
  const auto* field = reinterpret_cast<const std::byte*>(
      reinterpret_cast<const flatbuffers::Table&>(extension).GetAddressOf(schema::Extension::VT_CHECKSUM));
  constexpr std::array<std::byte, sizeof extension.checksum()> kBlank{};
  const std::size_t at = field == nullptr ? size : field - checked.data();
  require_intact(at + kBlank.size() <= size, "the file is corrupt: it has lost its checksum");
  Checksum checksum;
  add_from(file, checked.first(at), checksum);
  checksum.add(kBlank);
  add_from(file, checked.subspan(at + kBlank.size()), checksum);
  require_intact(checksum.value() == extension.checksum(),
                 "the file is corrupt: its checksum does not match, so it has changed since it was written");
}

}  // namespace flatrun::graph
