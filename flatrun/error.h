#pragma once

#include <stdexcept>
#include <string>

namespace flatrun {

// Later releases may add kinds.
enum class ErrorKind {
  kIo,               // a file cannot be opened, read or written
  kInvalidFile,      // a file is truncated, corrupt or of another format
  kUnsupported,      // valid, but flatrun does not implement it
  kInvalidArgument,  // a name, dtype, shape, index or op argument that cannot work
  kOutOfMemory,
  kTimeout,
  kInternal,  // a fault in flatrun or in a library that it calls
  kDevice,    // the GPU, its driver or its libraries are missing, or have failed
  kCancelled,
};

// What the library throws. It never prints, exits or aborts.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace flatrun
