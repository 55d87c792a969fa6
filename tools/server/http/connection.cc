#include "tools/server/http/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <string_view>
#include <utility>

namespace flatrun::server {
namespace {

constexpr std::size_t kLongestHead = std::size_t{64} << 10;
constexpr std::size_t kPiece = 4096;
constexpr std::chrono::seconds kLingerTime{1};
constexpr std::string_view kBlankLine = "\r\n\r\n";

bool becomes_readable(int socket, Seconds patience) {
  pollfd watched{.fd = socket, .events = POLLIN};
  const int milliseconds = static_cast<int>(std::ceil(patience.count() * 1000));
  return milliseconds > 0 && TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds)) > 0;
}

}  // namespace

Connection::Connection(int socket, std::stop_token stop)
    : socket_(socket), stop_(std::move(stop)), wake_on_stop_(stop_, [socket] { shutdown(socket, SHUT_RD); }) {}

bool Connection::receive_head() {
  buffer_.erase(0, std::exchange(taken_, 0));
  if (buffer_.empty() && !fill(kIdleTime)) return false;
  const Clock::time_point deadline = Clock::now() + kStallTime;
  std::size_t end = buffer_.find(kBlankLine);
  while (end == std::string::npos) {
    const std::size_t searched = buffer_.size() - std::min(buffer_.size(), kBlankLine.size());
    if (buffer_.size() >= kLongestHead || !fill(deadline - Clock::now())) {
      buffer_.resize(1);  // which no parser takes for a request
      has_ended_ = true;
      return true;
    }
    end = buffer_.find(kBlankLine, searched);
  }
  const std::size_t start = buffer_.find("\r\n");
  std::string headers;
  for (const char letter : std::string_view(buffer_).substr(start, end - start)) {
    headers += letter;
    if (letter == '%') headers += "25";
  }
  buffer_.replace(start, end - start, headers);
  return true;
}

ssize_t Connection::read(char* to, std::size_t size) {
  if (taken_ == buffer_.size()) {
    if (size >= kPiece) return receive(to, size, kStallTime);
    buffer_.clear();
    taken_ = 0;
    if (!fill(kStallTime)) return 0;
  }
  const std::size_t count = buffer_.copy(to, size, taken_);
  taken_ += count;
  return static_cast<ssize_t>(count);
}

ssize_t Connection::write(const char* from, std::size_t size) const {
  return TEMP_FAILURE_RETRY(send(socket_, from, size, MSG_NOSIGNAL));
}

void Connection::linger() {
  shutdown(socket_, SHUT_WR);
  has_ended_ = false;
  const Clock::time_point deadline = Clock::now() + kLingerTime;
  while (fill(deadline - Clock::now())) buffer_.clear();
}

void Connection::hang_up() const { shutdown(socket_, SHUT_RDWR); }

ssize_t Connection::receive(char* to, std::size_t size, Seconds patience) {
  const bool may_read = !has_ended_ && !stop_.stop_requested() && becomes_readable(socket_, patience);
  const ssize_t count = may_read ? TEMP_FAILURE_RETRY(recv(socket_, to, size, 0)) : 0;
  has_ended_ = count <= 0;
  return count;
}

bool Connection::fill(Seconds patience) {
  std::array<char, kPiece> piece{};
  const ssize_t count = receive(piece.data(), piece.size(), patience);
  if (count > 0) buffer_.append(piece.data(), count);
  return count > 0;
}

}  // namespace flatrun::server
