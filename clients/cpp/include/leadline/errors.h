// What a call throws. Each type is one gRPC status code.
#pragma once

#include <grpcpp/support/status.h>

#include <stdexcept>
#include <string>

namespace leadline {

struct Error : std::runtime_error {
  Error(grpc::StatusCode code, const std::string& message, std::string field = "", std::string request_id = "")
      : std::runtime_error(message), code(code), field(std::move(field)), request_id(std::move(request_id)) {}

  grpc::StatusCode code;
  std::string field;       // the path of the input at fault, or empty
  std::string request_id;  // of a write: after Unavailable or DeadlineExceeded, send it again with this
};

template <grpc::StatusCode Code>
struct ErrorOf : Error {
  explicit ErrorOf(const std::string& message, std::string field = "", std::string request_id = "")
      : Error(Code, message, std::move(field), std::move(request_id)) {}
};

using InvalidArgument = ErrorOf<grpc::INVALID_ARGUMENT>;
using NotFound = ErrorOf<grpc::NOT_FOUND>;
using AlreadyExists = ErrorOf<grpc::ALREADY_EXISTS>;
using FailedPrecondition = ErrorOf<grpc::FAILED_PRECONDITION>;
using ResourceExhausted = ErrorOf<grpc::RESOURCE_EXHAUSTED>;
using Unauthenticated = ErrorOf<grpc::UNAUTHENTICATED>;
using PermissionDenied = ErrorOf<grpc::PERMISSION_DENIED>;
using Unavailable = ErrorOf<grpc::UNAVAILABLE>;
using DeadlineExceeded = ErrorOf<grpc::DEADLINE_EXCEEDED>;

}  // namespace leadline
