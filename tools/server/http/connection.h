#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <stop_token>
#include <string>

#include "tools/server/base/clock.h"

namespace flatrun::server {

// The bytes of one HTTP client. It does not own the socket.
class Connection {
 public:
  // How long a client may do nothing in the middle of a request or an answer.
  static constexpr std::chrono::seconds kStallTime{10};
  // And between requests: longer than most proxies keep a connection.
  static constexpr std::chrono::seconds kIdleTime{75};

  // After a stop it reads no more, but still writes.
  Connection(int socket, std::stop_token stop);

  int socket() const { return socket_; }

  // Waits for the next request's line and headers, and is false if none begins. Those that are too long or too slow are
  // cut short. Each '%' of a header then reads as "%25", because cpp-httplib decodes headers as if they were paths.
  bool receive_head();

  // As recv and send.
  ssize_t read(char* to, std::size_t size);
  ssize_t write(const char* from, std::size_t size) const;

  // Ends the answer, and lets the client finish sending. Closing at once would reset the connection, answer and all.
  void linger();

  // From any thread.
  void hang_up() const;

 private:
  ssize_t receive(char* to, std::size_t size, Seconds patience);
  bool fill(Seconds patience);

  int socket_;
  std::stop_token stop_;
  std::stop_callback<std::function<void()>> wake_on_stop_;
  std::string buffer_;
  std::size_t taken_ = 0;  // of the buffer
  bool has_ended_ = false;
};

}  // namespace flatrun::server
