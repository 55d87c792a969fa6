// libFuzzer's entry points. FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"

namespace {

std::string_view target_name() {
  const char* name = std::getenv("FUZZ_TARGET");
  return name == nullptr ? "" : name;
}

flatrun::graph::Bytes bytes_at(const std::uint8_t* data, std::size_t size) {
  return std::as_bytes(std::span(data, size));
}

// 0 tells libFuzzer that there is no mutant.
std::size_t hand_over(const std::vector<std::byte>& mutant, std::uint8_t* to, std::size_t room) {
  if (mutant.empty() || mutant.size() > room) return 0;
  std::memcpy(to, mutant.data(), mutant.size());
  return mutant.size();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const flatrun::fuzz::Target target = flatrun::fuzz::find_target(target_name());
  target(bytes_at(data, size));
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  if (target_name() != "graph") return LLVMFuzzerMutate(data, size, room);
  return hand_over(flatrun::fuzz::mutate_graph(bytes_at(data, size), seed), data, room);
}

std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size, const std::uint8_t* second,
                                      std::size_t second_size, std::uint8_t* to, std::size_t room, unsigned seed) {
  const flatrun::graph::Bytes head = bytes_at(first, first_size);
  const flatrun::graph::Bytes tail = bytes_at(second, second_size);
  if (target_name() == "graph") return hand_over(flatrun::fuzz::chain_graphs(head, tail, seed), to, room);
  std::vector<std::byte> spliced(head.begin(), head.begin() + static_cast<std::ptrdiff_t>(seed % (first_size + 1)));
  spliced.insert(spliced.end(), tail.end() - static_cast<std::ptrdiff_t>(seed / 7 % (second_size + 1)), tail.end());
  return hand_over(spliced, to, room);
}
}
// NOLINTEND(readability-identifier-naming)
