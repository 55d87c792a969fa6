// SameDiff's GraphInferenceServer.
#pragma once

#include "tools/server/grpc_server.h"
#include "tools/server/service.h"

namespace flatrun::server {

GrpcServer::Methods graph_service_methods(const Service& service);

}  // namespace flatrun::server
