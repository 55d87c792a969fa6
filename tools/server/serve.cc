#include "tools/server/serve.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "flatrun/graph_builder.h"
#include "tools/server/graph_service.h"
#include "tools/server/kserve.h"

namespace flatrun::server {
namespace {

// One can copy or prepare while the other computes.
constexpr int kGpuWorkers = 2;

// Runs share one pool, and a run that finds it busy goes on with one thread. So the first takes `threads` cores and
// each other takes one. More workers than that would stall the pool's threads, and with them its run.
int default_workers(const ModelOptions& options) {
  if (options.device != "cpu") return kGpuWorkers;
  const int cores = GraphBuilder().build().threads();
  return std::max(1, cores - options.threads + 1);
}

// Each connection takes a descriptor, and the soft limit is often 1,024.
void raise_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Holds SIGTERM and SIGINT back from this thread and those that it starts.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // A second signal ends the process at once.
  void wait() const {
    int signal = 0;
    sigwait(&signals_, &signal);
    pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
  }

 private:
  sigset_t signals_{};
};

}  // namespace

void serve(ServeOptions options, const Token& token) {
  const StopSignals stop;
  raise_file_limit();
  if (options.scheduler.workers == 0) options.scheduler.workers = default_workers(options.model);
  Metrics metrics;
  Registry registry(options.models, options.model, token.is_set(), metrics);
  Scheduler scheduler(options.scheduler, metrics);
  const Service service{token, metrics, registry, scheduler};

  const HttpServer http({options.host, options.http_port}, options.max_request_size,
                        std::bind_front(answer_http, service));
  std::string addresses = fmt::format("listening on http://{}\n", http.endpoint().text());
  std::optional<GrpcServer> grpc;
  if (options.grpc_port) {
    grpc.emplace(Endpoint{options.host, *options.grpc_port}, options.max_request_size, graph_service_methods(service));
    addresses += fmt::format("listening on grpc://{}\n", grpc->endpoint().text());
  }
  std::fputs(addresses.c_str(), stdout);
  std::fflush(stdout);

  stop.wait();
  log("finishing the requests in flight");
  scheduler.drain();
}

}  // namespace flatrun::server
