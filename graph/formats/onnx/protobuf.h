// C++ helpers over the C API of upb, the protobuf library.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <new>
#include <span>
#include <string>

#include "schema/onnx.upb.h"

namespace flatrun::graph {

inline std::string to_text(upb_StringView view) { return view.size == 0 ? "" : std::string(view.data, view.size); }

using Arena = std::unique_ptr<upb_Arena, void (*)(upb_Arena*)>;

inline Arena make_arena() {
  Arena arena(upb_Arena_New(), upb_Arena_Free);
  if (!arena) throw std::bad_alloc();
  return arena;
}

inline constexpr std::size_t kLargestMessage = std::numeric_limits<int>::max();

// Null if the bytes are corrupt. Strings point into them: parse(flatrun_onnx_Graph_parse_ex, bytes, arena).
template <class Parser>
const auto* parse(Parser parser, upb_StringView bytes, upb_Arena* arena) {
  return bytes.size > kLargestMessage ? nullptr
                                      : parser(bytes.data, bytes.size, nullptr, kUpb_DecodeOption_AliasString, arena);
}

// A repeated field: repeated(flatrun_onnx_Graph_nodes, graph).
template <class T, class Message>
std::span<const T> repeated(const T* (*field)(const Message*, std::size_t*), const Message* message) {
  std::size_t size = 0;
  const T* items = field(message, &size);
  return {items, size};
}

}  // namespace flatrun::graph
