// SameDiff's GraphInferenceServer.
#pragma once

#include "tools/server/grpc/grpc_server.h"
#include "tools/server/protocols/server_state.h"

namespace flatrun::server {

GrpcServer::Methods samediff_methods(const ServerState& state);

}  // namespace flatrun::server
