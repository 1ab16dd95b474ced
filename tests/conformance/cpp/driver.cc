// Does what each line of its input says with the installed client. drivers.py has the protocol.
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <leadline/client.h>

#include <iostream>

namespace util = google::protobuf::util;
using Json = google::protobuf::Value;
using namespace leadline;

Json json(const Json& value) { return value; }
Json json(double number) { Json value; value.set_number_value(number); return value; }
Json json(const std::string& text) { Json value; value.set_string_value(text); return value; }
Json json(const Value& value) { return std::visit([](const auto& held) { return json(held); }, value); }
Json json(const Trial& trial);
Json json(const Option& option);

template <class Item>
Json json(const std::map<std::string, Item>& items) {
  Json value;
  auto& fields = *value.mutable_struct_value()->mutable_fields();
  for (const auto& [name, item] : items) fields[name] = json(item);
  return value;
}

template <class Item>
Json json(const std::vector<Item>& items) {
  Json value;
  auto* list = value.mutable_list_value();
  for (const auto& item : items) *list->add_values() = json(item);
  return value;
}

Json object(const std::map<std::string, Json>& fields) { return json(fields); }

Json json(const Trial& trial) {
  const std::string states[] = {"", "pending", "completed", "failed", "lost", "abandoned"};
  return object({{"id", json(double(trial.id))}, {"state", json(states[int(trial.state)])},
                 {"parameters", json(trial.parameters)}, {"results", json(trial.results)},
                 {"labels", json(trial.labels)}, {"reason", json(trial.reason)}});
}

Json json(const Option& option) {
  Results means;
  for (const auto& [name, estimate] : option.prediction) means[name] = estimate.mean;
  return object({{"parameters", json(option.parameters)}, {"means", json(means)}});
}

std::string text(const Json& value) {
  std::string out;
  if (!util::MessageToJsonString(value, &out).ok()) std::abort();
  return out;
}

double seconds(const std::function<void()>& call) {
  const auto began = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

std::optional<Client> client;
std::optional<Campaign> campaign;

// Seconds for one call, through the client or through its bare stub.
double time_call(const std::string& call, bool through_client, const std::string& request_id) {
  if (through_client && call == "report") return seconds([] { campaign->report(1, {{"y", 1}}); });
  if (through_client) return seconds([] { campaign->trials(); });
  auto& stub = client->connection().stub();
  v1::ListTrialsRequest list;
  list.set_campaign(campaign->name());
  list.set_page_size(1000);
  v1::ReportTrialsRequest report;
  report.set_campaign(campaign->name());
  report.set_request_id(request_id);
  report.add_reports()->set_trial_id(1);
  auto* result = report.mutable_reports(0)->add_results();
  result->set_name("y");
  result->set_value(1);
  const auto bare = [&](auto method, const auto& request, auto response) {
    grpc::ClientContext context;
    if (!(stub.*method)(&context, request, &response).ok()) std::abort();
  };
  if (call == "report") return seconds([&] { bare(&Stub::ReportTrials, report, v1::ReportTrialsResponse()); });
  return seconds([&] { bare(&Stub::ListTrials, list, v1::ListTrialsResponse()); });
}

Json perform(google::protobuf::Map<std::string, Json>& given) {
  const auto word = [&](const char* name) { return given[name].string_value(); };
  const auto whole = [&](const char* name) { return int(given[name].number_value()); };
  const auto step = word("step"), request_id = word("request_id");
  if (step == "connect") {
    Options options;
    if (given.count("token")) options.token = word("token");
    if (given.count("ca")) options.ca = word("ca");
    if (given.count("timeout")) options.timeout = std::chrono::duration<double>(given["timeout"].number_value());
    client.emplace(word("address"), options);
    return json(word("address"));
  }
  if (step == "create") return json((campaign = client->create(text(given["spec"])))->name());
  if (step == "open") return json((campaign = client->campaign(word("name")))->name());
  if (step == "suggest") {
    SuggestOptions options{request_id};
    for (const auto& [name, value] : given["labels"].struct_value().fields()) options.labels[name] = value.string_value();
    const auto trials = campaign->suggest(whole("count"), options);
    return object({{"trials", json(trials)}, {"shortfall", json(trials.shortfall)}});
  }
  if (step == "report") {
    Results results;
    for (const auto& [name, value] : given["results"].struct_value().fields()) results[name] = value.number_value();
    return json(campaign->report(whole("id"), results));
  }
  if (step == "fail") return json(campaign->fail(whole("id"), word("reason")));
  if (step == "alternatives") {
    const auto offer = campaign->alternatives(whole("count"));
    return object({{"id", json(double(offer.id))}, {"options", json(offer.options)}});
  }
  if (step == "choose") return json(campaign->choose(whole("id"), whole("index")));
  if (step == "trials") return json(campaign->trials());
  if (step == "best") return json(campaign->best().value());
  if (step == "time") return json(time_call(word("call"), word("through") == "client", request_id));
  std::abort();
}

std::string kind() {
  try { throw; }
  catch (const InvalidArgument&) { return "InvalidArgument"; }
  catch (const NotFound&) { return "NotFound"; }
  catch (const AlreadyExists&) { return "AlreadyExists"; }
  catch (const FailedPrecondition&) { return "FailedPrecondition"; }
  catch (const ResourceExhausted&) { return "ResourceExhausted"; }
  catch (const Unauthenticated&) { return "Unauthenticated"; }
  catch (const PermissionDenied&) { return "PermissionDenied"; }
  catch (const Unavailable&) { return "Unavailable"; }
  catch (const DeadlineExceeded&) { return "DeadlineExceeded"; }
  catch (const Error&) { return "Error"; }
}

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    google::protobuf::Struct given;
    if (!util::JsonStringToMessage(line, &given).ok()) std::abort();
    try {
      std::cout << text(object({{"answer", perform(*given.mutable_fields())}})) << std::endl;
    } catch (const Error& error) {
      const Labels refusal{{"kind", kind()}, {"field", error.field}, {"message", error.what()}};
      std::cout << text(json(refusal)) << std::endl;
    }
  }
  campaign.reset();  // before gRPC's own globals go
  client.reset();
}
