#include "graph/base/file.h"

#include <array>
#include <chrono>

#include "tests/support/files.h"

namespace flatrun::test {
namespace {

using namespace graph;

// Longer than the pieces that a snapshot is copied in, and no multiple of them.
std::string long_text() {
  std::string text;
  for (int number = 0; text.size() < 5'000'000; ++number) text += std::to_string(number);
  return text;
}

}  // namespace

TEST_CASE("content outlives the overwriting of its file") {
  const std::string text = long_text();
  for (const Keeping keeping : {Keeping::kMemory, Keeping::kSnapshot}) {
    const std::string path = write_file("data", text);
    const FileContent content(OpenFile(path), keeping);
    content.release(content.bytes());
    std::ofstream(path) << "short";
    CHECK((as_text(content.bytes()) == text));
  }
}

TEST_CASE("a part of a small or a large file can be copied") {
  for (const std::size_t size : {100, 33 << 20}) {
    const std::string path = write_file("data", "one part");
    std::filesystem::resize_file(path, size);
    const FileContent content(OpenFile(path), Keeping::kInPlace);
    std::array<std::byte, 4> part{};
    content.read(content.bytes().subspan(4, 4), part.data());
    CHECK(as_text(part) == "part");
  }
}

TEST_CASE("a file that changes while it is read is an error") {
  const std::string text = long_text();
  for (const Keeping keeping : {Keeping::kMemory, Keeping::kSnapshot}) {
    for (const std::size_t size : {std::size_t{0}, text.size() - 1, text.size(), text.size() + 1}) {
      CAPTURE(size);
      const std::string path = write_file("data", text);
      std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
      const OpenFile file(path);
      std::ofstream(path) << std::string(size, 'x');
      check_error([&] { FileContent(file, keeping).bytes(); }, "changed while it was being read", ErrorKind::kIo);
    }
  }
}

TEST_CASE("a file that another is renamed over is read to its end") {
  const std::string path = write_file("data", "earlier");
  const OpenFile file(path);
  std::filesystem::rename(write_file("next", "later"), path);
  CHECK((as_text(FileContent(file, Keeping::kSnapshot).bytes()) == "earlier"));
}

}  // namespace flatrun::test
