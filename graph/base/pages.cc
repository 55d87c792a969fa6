#include "graph/base/pages.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "graph/base/cgroup.h"

namespace flatrun {

std::size_t usable_memory() {
  struct sysinfo machine{};
  std::size_t size = sysinfo(&machine) == 0 ? (machine.totalram + machine.totalswap) * machine.mem_unit : SIZE_MAX;
  for (const std::string& folder : cgroup_folders("memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (std::size_t limit = 0; std::ifstream(folder + file) >> limit) size = std::min(size, limit);
    }
  }
  return size;
}

std::shared_ptr<void> map_pages(std::size_t size) {
  const std::size_t length = size + kHugePage;
  void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  void* start = mapping;
  std::size_t room = length;
  std::align(kHugePage, size, start, room);
  madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);  // only advice, so failure is harmless
  return {start, [mapping, length](void*) { munmap(mapping, length); }};
}

}  // namespace flatrun
