#include "tools/server/grpc/grpc_server.h"

#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <algorithm>
#include <limits>

#include "tools/server/base/failure.h"
#include "tools/server/grpc/read_timeout.h"

namespace flatrun::server {
namespace {

using Method = GrpcServer::Methods::mapped_type;
using Stream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

constexpr auto kStallTime = std::chrono::seconds(10);
constexpr std::size_t kBookkeeping = std::size_t{32} << 20;  // what the library needs for connections and calls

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
    case Cause::kBroken:
      return grpc::UNAVAILABLE;
    case Cause::kTimeout:
      return grpc::DEADLINE_EXCEEDED;
    case Cause::kInternal:
      break;
  }
  return grpc::INTERNAL;
}

// The library hands a message over only when it is whole, so it must bound those that are on their way itself. Above
// its quota, it ends calls with RESOURCE_EXHAUSTED.
void set_quota(const Admission& admission, grpc::ServerBuilder& builder) {
  grpc::ResourceQuota quota;
  quota.Resize(std::max(admission.max_in_flight, admission.max_request_size) + kBookkeeping);
  quota.SetMaxThreads(kMostClients);
  builder.SetResourceQuota(quota);
}

std::string answer(const Method& method, const grpc::ServerContext& context, grpc::ByteBuffer& received) {
  grpc::Slice message;
  expect(received.DumpToSingleSlice(&message).ok(), "the message cannot be read");
  received.Clear();
  GrpcRequest request{.message = std::as_bytes(std::span(message.begin(), message.size())),
                      .client = {.timeout = context.deadline() - std::chrono::system_clock::now(),
                                 .has_left = [&] { return context.IsCancelled(); }}};
  const auto& metadata = context.client_metadata();
  if (const auto found = metadata.find("authorization"); found != metadata.end()) {
    request.authorization = {found->second.data(), found->second.size()};
  }
  return method(request);
}

void send(const grpc::Slice& message, Stream& stream, ByteBudget::Share& share) {
  const grpc::ByteBuffer response(&message, 1);
  // A last message leaves together with the status, after the method has returned.
  if (message.size() <= ByteBudget::kSmall) return stream.WriteLast(response, {});
  share.hold_answer(message.size());
  share.await_client([&] { stream.Write(response); });
}

}  // namespace

// Declares its methods as generated code does. The library's generic service may not block, and these calls must. They
// are declared as streams, which look the same on the wire, because only then can a slow client be cut off.
class GrpcServer::Listener : public grpc::Service {
 public:
  Listener(ListenAddress& address, const Admission& admission, Methods methods)
      : admission_(admission), methods_(std::move(methods)), reads_(admission.longest_wait) {
    for (const auto& [path, method] : methods_) add(path, method);
    grpc::ServerBuilder builder;
    builder.RegisterService(this);
    set_quota(admission, builder);
    builder.SetMaxReceiveMessageSize(
        static_cast<int>(std::min<std::size_t>(admission.max_request_size, std::numeric_limits<int>::max())));
    // The library would inflate a message whole before it looks at the size, and outside its quota.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // or a second server would silently share the port
    int port = 0;
    builder.AddListeningPort(address.text(), grpc::InsecureServerCredentials(), &port);
    server_ = builder.BuildAndStart();
    expect(server_ != nullptr, "cannot listen for gRPC on {}: the port is in use, or this machine has no such address",
           address.text());
    address.port = port;
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  ~Listener() override {
    reads_.expire();
    server_->Shutdown(std::chrono::system_clock::now() + kStallTime);
  }

 private:
  void add(const std::string& path, const Method& method) {
    const auto handle = [&method](Listener* self, grpc::ServerContext* context, Stream* stream) {
      return self->call(method, *context, *stream);
    };
    AddMethod(new grpc::internal::RpcServiceMethod(
        path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING,
        new grpc::internal::BidiStreamingHandler<Listener, grpc::ByteBuffer, grpc::ByteBuffer>(handle, this)));
  }

  grpc::Status call(const Method& method, grpc::ServerContext& context, Stream& stream) try {
    const grpc::string_ref authority = context.ExperimentalGetAuthority();
    admission_.hosts.check({authority.data(), authority.size()});
    const auto cancel = [&] { context.TryCancel(); };
    grpc::ByteBuffer received;
    expect(reads_.watch([&] { return stream.Read(&received); }, cancel), "the call has no message");
    ByteBudget::Share share(admission_.budget, cancel);
    share.add(2 * received.Length());  // the message, and its tensors
    const grpc::Slice response(answer(method, context, received));
    send(response, stream, share);
    return grpc::Status::OK;
  } catch (const std::exception&) {
    const Failure failure = current_failure();
    return {status_of(failure.cause()), failure.what()};
  }

  const Admission admission_;
  const Methods methods_;
  ReadTimeout reads_;
  std::unique_ptr<grpc::Server> server_;
};

GrpcServer::GrpcServer(ListenAddress address, const Admission& admission, Methods methods)
    : address_(std::move(address)), listener_(std::make_unique<Listener>(address_, admission, std::move(methods))) {}

GrpcServer::~GrpcServer() = default;

}  // namespace flatrun::server
