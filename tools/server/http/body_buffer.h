#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tools/server/admission/byte_budget.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {

// Gathers a request's body. It is counted as it comes, so announcing a large one takes no room from others.
class BodyBuffer {
 public:
  // `declared` is 0 if the length is not known. Throws if it is above the limit.
  BodyBuffer(std::size_t declared, std::size_t limit, ByteBudget::Share& share);

  // Once the body has been refused this drops the pieces, so that the client can finish, and then read why.
  void append(std::string_view piece);

  // Throws if it was refused.
  std::string finish() &&;

 private:
  void require_within_limit(std::size_t size) const;
  void make_room(std::size_t size);

  std::size_t declared_;
  std::size_t limit_;
  ByteBudget::Share& share_;
  std::string body_;
  std::size_t room_ = 0;
  std::optional<Failure> refusal_;
};

}  // namespace flatrun::server
