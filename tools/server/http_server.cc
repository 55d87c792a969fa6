#include "tools/server/http_server.h"

// The default of 5 makes a burst of clients wait a second to connect.
#define CPPHTTPLIB_LISTEN_BACKLOG 4096
// How often an idle connection's thread wakes to see whether the server has stopped.
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 200000
#include <fmt/format.h>
#include <httplib.h>

#include <limits>

#include "tools/server/json.h"

namespace flatrun::server {
namespace {

constexpr int kMostConnections = 4096;
constexpr std::size_t kLongestPath = 1024;            // std::regex recurses on each letter
constexpr auto kIdleTime = std::chrono::seconds(75);  // longer than most proxies keep a connection
constexpr auto kStallTime = std::chrono::seconds(10);

int status_of(Cause cause) {
  switch (cause) {
    case Cause::kBadRequest:
      return 400;
    case Cause::kUnauthenticated:
      return 401;
    case Cause::kForbidden:
      return 403;
    case Cause::kNotFound:
      return 404;
    case Cause::kExists:
      return 409;
    case Cause::kTooLarge:
      return 413;
    case Cause::kOverloaded:
      return 429;
    case Cause::kCancelled:
      return 499;
    case Cause::kDraining:
      return 503;
    case Cause::kTimeout:
      return 504;
    case Cause::kInternal:
      break;
  }
  return 500;
}

// A connection holds its thread even while it is idle or queued, so the library's small pool would leave health checks
// waiting behind them.
class ThreadPerConnection : public httplib::TaskQueue {
 public:
  // False closes the connection.
  bool enqueue(std::function<void()> serve) override {
    const std::scoped_lock lock(mutex_);
    if (threads_ == kMostConnections) return false;
    try {
      std::thread([this, serve = std::move(serve)] { run(serve); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++threads_;
    return true;
  }

  void shutdown() override {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this] { return threads_ == 0; });
  }

 private:
  void run(const std::function<void()>& serve) {
    try {
      serve();
    } catch (const std::exception& error) {
      log(fmt::format("a connection failed: {}", error.what()));
    }
    const std::scoped_lock lock(mutex_);
    --threads_;
    ended_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable ended_;
  int threads_ = 0;
};

// The library's own limit cuts the connection while a client is still sending, which then never sees the 413.
std::string read_body(const httplib::Request& request, const httplib::ContentReader& reader, std::size_t limit) {
  expect(!request.is_multipart_form_data(), "the body must be JSON, not a multipart form");
  expect(!request.has_header("Content-Encoding"), "compressed requests are not supported");
  std::string body;
  std::size_t size = 0;
  const auto receive = [&](const char* data, std::size_t count) {
    size += count;
    if (size <= limit) body.append(data, count);
    return true;
  };
  const bool is_declared_small = request.get_header_value_u64("Content-Length") <= limit;
  if (is_declared_small) expect(reader(receive), "the body is cut short or malformed");
  if (!is_declared_small || size > limit) refuse(Cause::kTooLarge, "the request is above the limit of {} bytes", limit);
  return body;
}

void write(HttpResponse from, httplib::Response& to) {
  to.status = from.status;
  if (!from.body.empty()) to.set_content(std::move(from.body), from.content_type);
  for (const auto& [name, value] : from.headers) to.set_header(name, value);
}

}  // namespace

HttpResponse error_response(int status, std::string_view message) {
  HttpResponse response{.status = status, .body = to_text({{"error", message}})};
  if (status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

class HttpServer::Listener {
 public:
  Listener(Endpoint& endpoint, std::size_t max_body_size, Handler handler)
      : max_body_size_(max_body_size), handler_(std::move(handler)) {
    configure();
    route();
    const int port = endpoint.port == 0                                   ? server_.bind_to_any_port(endpoint.host)
                     : server_.bind_to_port(endpoint.host, endpoint.port) ? endpoint.port
                                                                          : -1;
    expect(port > 0, "cannot listen for HTTP on {}: the port is in use, or the address is not ours", endpoint.text());
    endpoint.port = port;
    thread_ = std::jthread([this] {
      if (server_.listen_after_bind()) return;
      log("cannot accept HTTP connections any more");
      kill(getpid(), SIGTERM);
    });
    server_.wait_until_ready();
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  ~Listener() {
    stopping_ = true;
    server_.stop();
  }

 private:
  void configure() {
    server_.new_task_queue = [] { return new ThreadPerConnection; };
    // The default is SO_REUSEPORT, with which a second server would silently share the port.
    server_.set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    server_.set_tcp_nodelay(true);
    server_.set_keep_alive_max_count(std::numeric_limits<int>::max());
    server_.set_keep_alive_timeout(kIdleTime);
    server_.set_read_timeout(kStallTime);
    server_.set_write_timeout(kStallTime);
    server_.set_payload_max_length(std::numeric_limits<std::size_t>::max());  // see read_body
  }

  // Every request reaches the handler before the library reads its body, which it would do without a limit.
  void route() {
    using enum httplib::Server::HandlerResponse;
    server_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      const bool is_too_long = request.path.size() > kLongestPath;
      if (request.method == "POST" && !is_too_long) return Unhandled;
      write(is_too_long ? error_response(414, "the path is too long") : answer(request, nullptr), response);
      return Handled;
    });
    server_.Post(R"([\s\S]*)",
                 [this](const httplib::Request& request, httplib::Response& response,
                        const httplib::ContentReader& reader) { write(answer(request, &reader), response); });
    server_.set_error_handler([](const httplib::Request&, httplib::Response& response) {
      if (response.body.empty()) write(error_response(response.status, "the HTTP request is malformed"), response);
    });
  }

  HttpResponse answer(const httplib::Request& request, const httplib::ContentReader* reader) const try {
    HttpResponse response = handler_({
        .method = request.method == "HEAD" ? "GET" : request.method,
        .path = request.path,
        .header = [&](const std::string& name) { return request.get_header_value(name); },
        .read_body = [&] { return reader == nullptr ? "" : read_body(request, *reader, max_body_size_); },
        .has_left = request.is_connection_closed,
    });
    // After a POST that states no length, the library would take the next request for its body.
    const bool is_unframed =
        reader != nullptr && !request.has_header("Content-Length") && !request.has_header("Transfer-Encoding");
    if (is_unframed || stopping_) response.headers["Connection"] = "close";
    return response;
  } catch (const std::exception&) {
    const Failure failure = current_failure();
    return error_response(status_of(failure.cause()), failure.what());
  }

  const std::size_t max_body_size_;
  const Handler handler_;
  std::atomic<bool> stopping_ = false;
  httplib::Server server_;
  std::jthread thread_;
};

HttpServer::HttpServer(Endpoint endpoint, std::size_t max_body_size, Handler handler)
    : endpoint_(std::move(endpoint)),
      listener_(std::make_unique<Listener>(endpoint_, max_body_size, std::move(handler))) {}

HttpServer::~HttpServer() = default;

}  // namespace flatrun::server
