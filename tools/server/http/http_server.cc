#include "tools/server/http/http_server.h"

// The default of 5 makes a burst of clients wait a second to connect.
#define CPPHTTPLIB_LISTEN_BACKLOG 4096
// Three times the default, since a Connection escapes each '%'.
#define CPPHTTPLIB_HEADER_MAX_LENGTH 24576
#include <httplib.h>

#include <limits>
#include <thread>

#include "tools/server/http/body_buffer.h"
#include "tools/server/http/connection.h"
#include "tools/server/http/connection_threads.h"

namespace flatrun::server {
namespace {

constexpr std::size_t kLongestPath = 1024;      // std::regex recurses on each letter
constexpr std::size_t kLongestWrite = 1 << 20;  // so that progress shows

// The library does not tell a handler which one it serves.
thread_local const Connection* current_connection = nullptr;

class ConnectionStream : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  ssize_t read(char* to, std::size_t size) override { return connection_.read(to, size); }
  ssize_t write(const char* from, std::size_t size) override { return connection_.write(from, size); }
  socket_t socket() const override { return connection_.socket(); }

  // Reading and writing wait by themselves.
  bool is_readable() const override { return true; }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  time_t duration() const override { return 0; }

 private:
  Connection& connection_;
};

class ThreadQueue : public httplib::TaskQueue {
 public:
  explicit ThreadQueue(ConnectionThreads& threads) : threads_(threads) {}

  bool enqueue(std::function<void()> serve) override { return threads_.start(std::move(serve)); }
  void shutdown() override {}

 private:
  ConnectionThreads& threads_;
};

// Only the body of a POST is left to its handler. The library would gather any other without a limit, and would take
// the next request for the body of one that states no length. Returns whether a body was there, and so stays unread.
bool hide_unwanted_body(httplib::Request& request) {
  const bool has_body =
      request.get_header_value("Content-Length", "0") != "0" || request.has_header("Transfer-Encoding");
  if (has_body && request.method == "POST") return false;
  if (has_body) {
    for (const char* name : {"Content-Length", "Transfer-Encoding", "Connection"}) request.headers.erase(name);
    request.set_header("Connection", "close");
  }
  request.set_header("Content-Length", "0");
  return has_body;
}

// The library's own limit cuts the connection while a client is still sending, which then never sees the 413.
std::string read_body(const httplib::Request& request, const httplib::ContentReader& reader, std::size_t limit,
                      ByteBudget::Share& share) {
  expect(!request.is_multipart_form_data(), "the body must be JSON, not a multipart form");
  expect(!request.has_header("Content-Encoding"), "compressed requests are not supported");
  BodyBuffer body(request.get_header_value_u64("Content-Length"), limit, share);
  const auto receive = [&](const char* data, std::size_t count) {
    body.append({data, count});
    return true;
  };
  share.await_client([&] { expect(reader(receive), "the request body is incomplete or malformed"); });
  return std::move(body).finish();
}

void write(HttpResponse from, httplib::Response& to) {
  to.status = from.status;
  if (!from.body.empty()) to.set_content(std::move(from.body), from.content_type);
  for (const auto& [name, value] : from.headers) to.set_header(name, value);
}

bool send_stream(const StreamedBody& body, ByteBudget::Share& share, httplib::DataSink& sink) try {
  body.write([&](std::string_view piece) {
    for (std::size_t at = 0; at < piece.size(); at += kLongestWrite) {
      const std::string_view part = piece.substr(at, kLongestWrite);
      share.await_client([&] {
        if (!sink.write(part.data(), part.size())) refuse(Cause::kCancelled, "the client has disconnected");
      });
      share.note_progress(part.size());
    }
  });
  if (!body.length) sink.done();
  return true;
} catch (const Failure&) {
  return false;
}

void write_stream(StreamedBody body, const std::string& content_type, const std::shared_ptr<ByteBudget::Share>& share,
                  const httplib::Request& request, httplib::Response& to) {
  share->hold_answer(body.held_bytes);
  if (!body.length && request.version == "HTTP/1.0") body.length = length_of(body.write);  // which has no chunks
  if (!body.length) {
    return to.set_chunked_content_provider(
        content_type, [=](std::size_t, httplib::DataSink& sink) { return send_stream(body, *share, sink); });
  }
  to.set_content_provider(*body.length, content_type, [=](std::size_t, std::size_t, httplib::DataSink& sink) {
    return send_stream(body, *share, sink);
  });
}

}  // namespace

class HttpServer::Listener : httplib::Server {
 public:
  Listener(ListenAddress& address, const Admission& admission, std::vector<HttpRoute> routes)
      : admission_(admission), routes_(std::move(routes)) {
    configure();
    for (const HttpRoute& route : routes_) add(route.path, &route);
    add(R"([\s\S]*)", nullptr);
    const int port = address.port == 0                          ? bind_to_any_port(address.host)
                     : bind_to_port(address.host, address.port) ? address.port
                                                                : -1;
    expect(port > 0, "cannot listen for HTTP on {}: the port is in use, or this machine has no such address",
           address.text());
    address.port = port;
    thread_ = std::jthread([this] {
      if (listen_after_bind()) return;
      log("cannot accept HTTP connections any more");
      kill(getpid(), SIGTERM);
    });
    wait_until_ready();
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // In this order, because a stopped library drops a streamed answer.
  ~Listener() override {
    threads_.stop();
    stop();
  }

 private:
  void configure() {
    new_task_queue = [this] { return new ThreadQueue(threads_); };
    // The default is SO_REUSEPORT, with which a second server would silently share the port.
    set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    set_tcp_nodelay(true);
    set_keep_alive_max_count(std::numeric_limits<int>::max());
    set_keep_alive_timeout(Connection::kIdleTime);
    set_write_timeout(Connection::kStallTime);
    set_payload_max_length(std::numeric_limits<std::size_t>::max());  // see read_body
    set_pre_routing_handler([](const httplib::Request& request, httplib::Response& response) {
      if (request.path.size() <= kLongestPath) return HandlerResponse::Unhandled;
      write(error_response(414, "the path is too long"), response);
      return HandlerResponse::Handled;
    });
    set_error_handler([](const httplib::Request&, httplib::Response& response) {
      if (response.body.empty()) write(error_response(response.status, "the HTTP request is malformed"), response);
    });
  }

  // For each method, so that the wrong one gets 405. A null route gets 404.
  void add(const std::string& path, const HttpRoute* route) {
    Post(path, [=, this](const httplib::Request& request, httplib::Response& response,
                         const httplib::ContentReader& reader) { answer(route, request, &reader, response); });
    const Handler bodiless = [=, this](const httplib::Request& request, httplib::Response& response) {
      answer(route, request, nullptr, response);
    };
    Get(path, bodiless).Put(path, bodiless).Patch(path, bodiless).Delete(path, bodiless).Options(path, bodiless);
  }

  bool process_and_close_socket(socket_t socket) override {
    const std::unique_ptr<socket_t, void (*)(const socket_t*)> closer(&socket, [](const socket_t* fd) { close(*fd); });
    Connection connection(socket, threads_.stop_token());
    current_connection = &connection;
    ConnectionStream stream(connection);
    for (bool is_last = false; !is_last && connection.receive_head();) {
      bool is_read_whole = false;
      const auto prepare = [&](httplib::Request& request) {
        if (request.path.size() > 1 && request.path.ends_with('/')) request.path.pop_back();
        request.ranges.clear();  // an answer is sent whole
        is_read_whole = !hide_unwanted_body(request);
      };
      if (!process_request(stream, "", 0, "", 0, /*close_connection=*/false, is_last, prepare)) break;
      if (is_read_whole) continue;
      connection.linger();
      break;
    }
    current_connection = nullptr;
    return true;
  }

  void answer(const HttpRoute* route, const httplib::Request& request, const httplib::ContentReader* reader,
              httplib::Response& to) const try {
    admission_.hosts.check(request.get_header_value("Host"));
    if (route == nullptr) refuse(Cause::kNotFound, "there is no endpoint {}", request.path);
    if (route->method != (request.method == "HEAD" ? "GET" : request.method)) {
      to.set_header("Allow", route->method);
      return write(error_response(405, "this endpoint takes " + route->method), to);
    }
    const auto share = std::make_shared<ByteBudget::Share>(admission_.budget,
                                                           std::bind_front(&Connection::hang_up, current_connection));
    HttpResponse response = route->handler({
        .path_parameters = request.path_params,
        .header = [&](const std::string& name) { return request.get_header_value(name); },
        .read_body =
            [&] { return reader == nullptr ? "" : read_body(request, *reader, admission_.max_request_size, *share); },
        .has_left = request.is_connection_closed,
        .share = *share,
    });
    if (threads_.stop_token().stop_requested()) response.headers["Connection"] = "close";
    if (response.stream) write_stream(std::move(*response.stream), response.content_type, share, request, to);
    write(std::move(response), to);
  } catch (const std::exception&) {
    write(error_response(current_failure()), to);
  }

  const Admission admission_;
  const std::vector<HttpRoute> routes_;
  ConnectionThreads threads_;
  std::jthread thread_;
};

HttpServer::HttpServer(ListenAddress address, const Admission& admission, std::vector<HttpRoute> routes)
    : address_(std::move(address)), listener_(std::make_unique<Listener>(address_, admission, std::move(routes))) {}

HttpServer::~HttpServer() = default;

}  // namespace flatrun::server
