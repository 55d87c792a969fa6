// The checksum of a file that flatrun wrote.
#pragma once

#include <xxhash.h>

#include <cstdint>
#include <memory>

#include "graph/base/file.h"
#include "schema/flatgraph_generated.h"

namespace flatrun::graph {

// An incremental XXH3-64 hash.
class Checksum {
 public:
  Checksum();

  void add(Bytes part);
  std::uint64_t value() const;

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_;
};

// Throws unless the file has the checksum that its extension states, or that states none.
void verify_checksum(const FileContent& file, const schema::Extension& extension);

}  // namespace flatrun::graph
