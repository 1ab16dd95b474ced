#include "leadline/connection.h"

#include <google/protobuf/unknown_field_set.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <thread>

namespace leadline {
namespace {

using Seconds = std::chrono::duration<double>;
using Clock = std::chrono::steady_clock;

constexpr Seconds kOrdinary{120}, kLong{24 * 3600}, kLongestTimeout{365 * 24 * 3600};
constexpr Seconds kOutage{60};       // outlasts a server's drain and restart
constexpr Seconds kFirstContact{2};  // a server that has never answered is most likely not there
constexpr Seconds kFirstPause{0.05}, kLongestPause{1};

bool takes_long(const google::protobuf::Message& request) {
  static const std::set<std::string> names{
      "SuggestTrialsRequest", "OfferAlternativesRequest", "GetBestRequest",  "PredictRequest",
      "AssessModelRequest",   "GetSlicesRequest",         "FitTableRequest", "SimulateRequest",
      "RestoreCampaignsRequest"};
  return names.count(std::string(request.GetDescriptor()->name()));
}

bool starts_with(const std::string& text, const char* prefix) { return text.rfind(prefix, 0) == 0; }

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// No error quotes a token, or a path that may be one.
std::string read_secret(const std::string& path, const std::string& field) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InvalidArgument(field + ": cannot be read; give the path of a file", field);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str().substr(starts_with(text.str(), "\xef\xbb\xbf") ? 3 : 0);
}

std::string checked_token(const std::string& text) {
  static const std::regex token(R"(\s*([A-Za-z0-9._~+/=-]*)\s*)");  // the characters of RFC 6750
  std::smatch match;
  if (text.size() > 1024 || !std::regex_match(text, match, token))
    throw InvalidArgument("token: must be one word of letters, digits and ._~+/=-", "token");
  return match[1];
}

bool is_loopback(const std::string& address) {
  static const std::regex loopback(R"((localhost|127(\.(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3}|\[::1\]):\d+)");
  return std::regex_match(address, loopback);
}

// The request's id, which a write is given if it has none.
std::string identify(google::protobuf::Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("request_id");
  if (!field) return "";
  std::string id = request.GetReflection()->GetString(request, field);
  if (id.empty()) {
    thread_local std::random_device random;
    for (int word = 0; word < 4; ++word) id += (word ? "-" : "") + std::to_string(random());
    request.GetReflection()->SetString(&request, field, id);
  }
  return id;
}

// The fields with this number in an encoded message. gRPC's C++ packages do not ship google.rpc's messages.
std::vector<std::string> fields(const std::string& message, int number) {
  google::protobuf::UnknownFieldSet all;
  std::vector<std::string> found;
  if (!all.ParseFromString(message)) return found;
  for (int index = 0; index < all.field_count(); ++index)
    if (const auto& field = all.field(index); field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED)
      found.emplace_back(field.length_delimited());
  return found;
}

std::string first(const std::string& message, int number) {
  const auto found = fields(message, number);
  return found.empty() ? "" : found[0];
}

// Status.details is field 3, and each is an Any: its type is field 1 and its value field 2.
std::optional<std::string> detail(const grpc::Status& status, const std::string& type) {
  for (const auto& any : fields(status.error_details(), 3))
    if (first(any, 1) == "type.googleapis.com/google.rpc." + type) return first(any, 2);
  return {};
}

// A server that stops cancels the calls that outlast its drain.
bool is_outage(const grpc::Status& status) {
  return status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED;
}

// A full queue, as opposed to a full disk or a message that is too large.
bool is_overload(const grpc::Status& status) {
  return status.error_code() == grpc::RESOURCE_EXHAUSTED &&
         (detail(status, "RetryInfo") || starts_with(status.error_message(), "Concurrent RPC limit exceeded"));
}

// Whether the call got as far as a server. gRPC tells that only in words.
bool was_connected(const grpc::Status& status) {
  static const std::regex unreached("^(failed to connect|errors resolving|dns resolution failed|empty address)",
                                    std::regex::icase);
  return status.ok() || !std::regex_search(status.error_message(), unreached);
}

template <class... Kinds>
struct Thrower;

template <grpc::StatusCode... Codes>
struct Thrower<ErrorOf<Codes>...> {
  [[noreturn]] static void raise(const Error& error) {
    ((error.code == Codes ? throw ErrorOf<Codes>(error.what(), error.field, error.request_id) : void()), ...);
    throw error;
  }
};

[[noreturn]] void explain(const grpc::Status& status, const std::string& address, const std::string& request_id) {
  const auto code = is_outage(status) ? grpc::UNAVAILABLE : status.error_code();
  std::string message = status.error_message();
  if (code == grpc::UNAVAILABLE || code == grpc::DEADLINE_EXCEEDED) {
    message = "no answer from " + address + " (" + message + ")";
    if (!was_connected(status)) message += "; check the address, the server, and the ca if it uses TLS";
    if (!request_id.empty()) message += "; it may have been stored, so send it again with request id " + request_id;
  }
  const auto field = first(first(detail(status, "BadRequest").value_or(""), 1), 1);  // field_violations[0].field
  Thrower<InvalidArgument, NotFound, AlreadyExists, FailedPrecondition, ResourceExhausted, Unauthenticated,
          PermissionDenied, Unavailable, DeadlineExceeded>::raise({code, message, field, request_id});
}

}  // namespace

Connection::Connection(std::string address, Options options) : address_(std::move(address)), timeout_(options.timeout) {
  if (address_.size() > 300 || !std::regex_match(address_, std::regex(R"(([\w.-]+|\[[\da-fA-F:.]+\]):\d{1,5})")))
    throw InvalidArgument("address: give HOST:PORT, such as localhost:7410", "address");
  if (timeout_ && !(timeout_->count() > 0 && *timeout_ <= kLongestTimeout))
    throw InvalidArgument("timeout: give a time above 0, and of at most a year", "timeout");
  token_ = checked_token(options.token.value_or(variable("LEADLINE_TOKEN")));
  if (!options.token && token_.empty()) token_file_ = variable("LEADLINE_TOKEN_FILE");
  reread_token();

  grpc::SslCredentialsOptions tls;
  const auto ca = options.ca.value_or(variable("LEADLINE_TLS_CA"));
  if (!ca.empty() && (tls.pem_root_certs = read_secret(ca, "ca")).find("-----BEGIN CERTIFICATE-----") == ca.npos)
    throw InvalidArgument("ca: has no certificate; give a PEM file, such as ca.crt", "ca");
  const bool local = is_loopback(address_), has_token = !token_.empty() || !token_file_.empty();
  const auto credentials =
      !ca.empty() || (has_token && !local) ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials();

  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, !local);
  // By default gRPC waits up to two minutes before it looks again for a server that was down.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3000);  // despite its name, the time allowed for connecting
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 360000);  // servers refuse more than one ping in five minutes
  // The scheme keeps a host named like one, such as "unix", a host.
  stub_ = v1::CoordinatorService::NewStub(grpc::CreateCustomChannel("dns:///" + address_, credentials, arguments));
}

std::string Connection::token() {
  std::lock_guard<std::mutex> guard(token_lock_);
  return token_;
}

std::string Connection::reread_token() {
  std::lock_guard<std::mutex> guard(token_lock_);
  if (!token_file_.empty()) token_ = checked_token(read_secret(token_file_, "LEADLINE_TOKEN_FILE"));
  return token_;
}

std::unique_ptr<grpc::ClientContext> Connection::context() {
  auto context = std::make_unique<grpc::ClientContext>();
  if (const auto bearer = token(); !bearer.empty()) context->AddMetadata("authorization", "Bearer " + bearer);
  return context;
}

void Connection::send(google::protobuf::Message& request,
                      const std::function<grpc::Status(grpc::ClientContext*)>& attempt) {
  const auto request_id = identify(request);
  const auto deadline = Clock::now() + timeout_.value_or(takes_long(request) ? kLong : kOrdinary);
  std::optional<Clock::time_point> down_since;
  for (auto pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    const auto presented = token();
    const auto call = context();
    call->set_deadline(std::chrono::system_clock::now() +
                       std::chrono::duration_cast<std::chrono::system_clock::duration>(deadline - Clock::now()));
    const auto status = attempt(call.get());
    if (was_connected(status)) ever_connected_ = true;
    if (status.ok()) return;
    if (status.error_code() == grpc::UNAUTHENTICATED && reread_token() != presented) continue;  // it was rotated

    const auto now = Clock::now();
    down_since = down_since.value_or(now);
    const auto allowed = ever_connected_ ? timeout_.value_or(kOutage) : kFirstContact;
    // The last attempt needs time of its own, or the outage would show as a missed deadline.
    if (!(is_outage(status) || is_overload(status)) || now - *down_since > allowed || deadline - now < 2 * pause)
      explain(status, address_, request_id);
    std::random_device random;
    std::this_thread::sleep_for(pause * std::uniform_real_distribution<>(0.5, 1)(random));
  }
}

}  // namespace leadline
