// replay TARGET FOLDER: gives each file to a target, with any compiler, and prints those that it accepts.

#include <cstdio>
#include <filesystem>

#include "tests/fuzz/targets.h"

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const flatrun::fuzz::Target target = flatrun::fuzz::find_target(argv[1]);
  for (const auto& entry : std::filesystem::directory_iterator(argv[2])) {
    std::fprintf(stderr, "%s\n", entry.path().c_str());    // the last one is the culprit
    const flatrun::graph::FileContent file(entry.path());  // on the heap, whose ends AddressSanitizer guards
    if (target(file.bytes())) std::puts(entry.path().filename().c_str());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "fault: %s\n", error.what());
  return 1;
}
