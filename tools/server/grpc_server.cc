#include "tools/server/grpc_server.h"

#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>

#include <algorithm>
#include <limits>

#include "tools/server/failure.h"

namespace flatrun::server {
namespace {

constexpr auto kStallTime = std::chrono::seconds(10);

grpc::StatusCode status_of(Cause cause) {
  switch (cause) {
    case Cause::kBadRequest:
      return grpc::INVALID_ARGUMENT;
    case Cause::kUnauthenticated:
      return grpc::UNAUTHENTICATED;
    case Cause::kForbidden:
      return grpc::PERMISSION_DENIED;
    case Cause::kNotFound:
      return grpc::NOT_FOUND;
    case Cause::kExists:
      return grpc::ALREADY_EXISTS;
    case Cause::kTooLarge:
    case Cause::kOverloaded:
      return grpc::RESOURCE_EXHAUSTED;
    case Cause::kCancelled:
      return grpc::CANCELLED;
    case Cause::kDraining:
      return grpc::UNAVAILABLE;
    case Cause::kTimeout:
      return grpc::DEADLINE_EXCEEDED;
    case Cause::kInternal:
      break;
  }
  return grpc::INTERNAL;
}

grpc::Status call(const GrpcServer::Methods::mapped_type& method, const grpc::ServerContext& context,
                  const grpc::ByteBuffer& received, grpc::ByteBuffer& response) try {
  grpc::Slice message;
  expect(received.DumpToSingleSlice(&message).ok(), "the message cannot be read");
  GrpcRequest request{.message = std::as_bytes(std::span(message.begin(), message.size())),
                      .client = {.timeout = context.deadline() - std::chrono::system_clock::now(),
                                 .has_left = [&] { return context.IsCancelled(); }}};
  const auto& metadata = context.client_metadata();
  if (const auto found = metadata.find("authorization"); found != metadata.end()) {
    request.authorization = {found->second.data(), found->second.size()};
  }
  const grpc::Slice answer(method(request));
  response = grpc::ByteBuffer(&answer, 1);
  return grpc::Status::OK;
} catch (const std::exception&) {
  const Failure failure = current_failure();
  return {status_of(failure.cause()), failure.what()};
}

}  // namespace

// Declares its methods as generated code does. The library's generic service may not block, and these calls must.
class GrpcServer::Listener : public grpc::Service {
 public:
  Listener(Endpoint& endpoint, std::size_t max_message_size, Methods methods) : methods_(std::move(methods)) {
    for (const auto& [path, method] : methods_) add(path, method);
    grpc::ServerBuilder builder;
    builder.RegisterService(this);
    builder.SetMaxReceiveMessageSize(
        static_cast<int>(std::min<std::size_t>(max_message_size, std::numeric_limits<int>::max())));
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // or a second server would silently share the port
    int port = 0;
    builder.AddListeningPort(endpoint.text(), grpc::InsecureServerCredentials(), &port);
    server_ = builder.BuildAndStart();
    expect(server_ != nullptr, "cannot listen for gRPC on {}: the port is in use, or the address is not ours",
           endpoint.text());
    endpoint.port = port;
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() override { server_->Shutdown(std::chrono::system_clock::now() + kStallTime); }

 private:
  void add(const std::string& path, const Methods::mapped_type& method) {
    using grpc::ByteBuffer;
    const auto handle = [&method](Listener*, grpc::ServerContext* context, const ByteBuffer* request,
                                  ByteBuffer* response) { return call(method, *context, *request, *response); };
    AddMethod(new grpc::internal::RpcServiceMethod(
        path.c_str(), grpc::internal::RpcMethod::NORMAL_RPC,
        new grpc::internal::RpcMethodHandler<Listener, ByteBuffer, ByteBuffer>(handle, this)));
  }

  const Methods methods_;
  std::unique_ptr<grpc::Server> server_;
};

GrpcServer::GrpcServer(Endpoint endpoint, std::size_t max_message_size, Methods methods)
    : endpoint_(std::move(endpoint)),
      listener_(std::make_unique<Listener>(endpoint_, max_message_size, std::move(methods))) {}

GrpcServer::~GrpcServer() = default;

}  // namespace flatrun::server
