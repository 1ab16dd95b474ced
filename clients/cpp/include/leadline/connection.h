// Calls to the coordinator, with credentials, deadlines and retries.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "leadline/errors.h"
#include "leadline/v1/coordinator.grpc.pb.h"

namespace leadline {

using Stub = v1::CoordinatorService::Stub;

struct Options {
  std::optional<std::string> token;  // by default LEADLINE_TOKEN, or else the file LEADLINE_TOKEN_FILE
  std::optional<std::string> ca;     // the path of a PEM file; by default LEADLINE_TLS_CA
  std::optional<std::chrono::duration<double>> timeout;  // for one call with all its attempts
};

// Threads may share one.
class Connection {
 public:
  Connection(std::string address, Options options);

  // Any unary call, such as call(&Stub::GetCampaign, request). A write without a request id is given one.
  template <class Request, class Response>
  Response call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*), Request request) {
    Response response;
    send(request, [&](grpc::ClientContext* context) { return (stub().*method)(context, request, &response); });
    return response;
  }

  // For streams: the generated stub, and a context that carries the token.
  Stub& stub() { return *stub_; }
  std::unique_ptr<grpc::ClientContext> context();

 private:
  void send(google::protobuf::Message& request, const std::function<grpc::Status(grpc::ClientContext*)>& attempt);
  std::string token();
  std::string reread_token();

  std::string address_, token_file_, token_;
  std::optional<std::chrono::duration<double>> timeout_;
  std::unique_ptr<Stub> stub_;
  std::mutex token_lock_;
  std::atomic<bool> ever_connected_ = false;
};

}  // namespace leadline
