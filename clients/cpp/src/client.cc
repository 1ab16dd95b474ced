#include "leadline/client.h"

#include <google/protobuf/util/json_util.h>

namespace leadline {
namespace {

template <class Message>
using List = google::protobuf::RepeatedPtrField<Message>;

void write(const Setting& setting, List<v1::Value>* values) {
  for (const auto& [name, given] : setting) {
    auto* value = values->Add();
    value->set_name(name);
    if (const auto* number = std::get_if<double>(&given)) value->set_number(*number);
    else value->set_text(std::get<std::string>(given));
  }
}

void write(const Labels& given, List<v1::Label>* labels) {
  for (const auto& [name, value] : given) {
    auto* label = labels->Add();
    label->set_name(name);
    label->set_value(value);
  }
}

void write(const Results& results, const Results& sds, List<v1::Measurement>* measurements) {
  std::map<std::string, v1::Measurement> by_name;
  for (const auto& [name, value] : results) by_name[name].set_value(value);
  for (const auto& [name, sd] : sds) by_name[name].set_sd(sd);
  for (auto& [name, measurement] : by_name) {
    measurement.set_name(name);
    *measurements->Add() = measurement;
  }
}

Setting read(const List<v1::Value>& values) {
  Setting setting;
  for (const auto& value : values) setting[value.name()] = value.has_text() ? Value(value.text()) : value.number();
  return setting;
}

Trial read(const v1::Trial& message) {
  Trial trial;
  trial.id = message.id();
  trial.state = static_cast<State>(message.state());
  trial.parameters = read(message.parameters());
  trial.actual = read(message.actual());
  for (const auto& result : message.results()) {
    if (result.has_value()) trial.results[result.name()] = result.value();
    if (result.has_sd()) trial.sds[result.name()] = result.sd();
  }
  for (const auto& label : message.labels()) trial.labels[label.name()] = label.value();
  trial.reason = message.reason();
  trial.family = message.family();
  trial.excluded = message.excluded();
  return trial;
}

std::vector<Trial> read(const List<v1::Trial>& messages, std::vector<Trial> trials = {}) {
  for (const auto& message : messages) trials.push_back(read(message));
  return trials;
}

Option read(const v1::Option& message) {
  Option option{read(message.parameters()), message.utility(), {}, message.family()};
  for (const auto& estimate : message.prediction().estimates())
    option.prediction[estimate.name()] = {estimate.mean(), estimate.sd(), estimate.lower(), estimate.upper()};
  return option;
}

}  // namespace

Campaign Client::create(const std::string& json, const std::string& request_id) const {
  v1::CampaignSpec spec;
  if (const auto status = google::protobuf::util::JsonStringToMessage(json, &spec); !status.ok())
    throw InvalidArgument("spec: " + std::string(status.message()), "spec");
  return create(spec, request_id);
}

Campaign Client::create(const v1::CampaignSpec& spec, const std::string& request_id) const {
  v1::CreateCampaignRequest request;
  *request.mutable_spec() = spec;
  request.set_request_id(request_id);
  return {connection_, connection_->call(&Stub::CreateCampaign, request).campaign().spec().name()};
}

Campaign Client::campaign(const std::string& name) const {
  v1::GetCampaignRequest request;
  request.set_campaign(name);
  return {connection_, connection_->call(&Stub::GetCampaign, request).campaign().spec().name()};
}

Suggestions Campaign::suggest(int count, const SuggestOptions& options) const {
  if (count == 0) return {};  // on the wire, 0 means 1
  auto request = about<v1::SuggestTrialsRequest>();
  request.set_count(count);
  request.set_family(options.family);
  request.set_request_id(options.request_id);
  write(options.fixed, request.mutable_fixed());
  write(options.labels, request.mutable_labels());
  const auto response = connection_->call(&Stub::SuggestTrials, request);
  return {read(response.trials()), response.shortfall()};
}

Trial Campaign::add(const Setting& parameters, const Results& results, const std::string& request_id) const {
  auto request = about<v1::AddTrialsRequest>();
  request.set_request_id(request_id);
  auto* trial = request.add_trials();
  write(parameters, trial->mutable_parameters());
  write(results, {}, trial->mutable_results());
  return read(connection_->call(&Stub::AddTrials, request).trials()).at(0);
}

Trial Campaign::report(int trial_id, const Results& results, const std::string& request_id) const {
  return report_many({{trial_id, results}}, request_id).at(0);
}

Trial Campaign::fail(int trial_id, const std::string& reason, const std::string& request_id) const {
  return report_many({{trial_id, {}, State::failed, reason}}, request_id).at(0);
}

Trial Campaign::lose(int trial_id, const std::string& reason, const std::string& request_id) const {
  return report_many({{trial_id, {}, State::lost, reason}}, request_id).at(0);
}

std::vector<Trial> Campaign::report_many(const std::vector<Report>& reports, const std::string& request_id) const {
  auto request = about<v1::ReportTrialsRequest>();
  request.set_request_id(request_id);
  for (const auto& report : reports) {
    auto* message = request.add_reports();
    message->set_trial_id(report.trial_id);
    message->set_state(static_cast<v1::TrialState>(report.state));
    message->set_reason(report.reason);
    message->set_correction(report.correction);
    write(report.results, report.sds, message->mutable_results());
    write(report.actual, message->mutable_actual());
    write(report.labels, message->mutable_labels());
  }
  return read(connection_->call(&Stub::ReportTrials, std::move(request)).trials());
}

Offer Campaign::alternatives(int count, const std::string& request_id) const {
  auto request = about<v1::OfferAlternativesRequest>();
  request.set_count(count);
  request.set_request_id(request_id);
  const auto response = connection_->call(&Stub::OfferAlternatives, request);
  Offer offer{response.offer().id(), {}};
  for (const auto& option : response.offer().options()) offer.options.push_back(read(option));
  return offer;
}

Trial Campaign::choose(int offer_id, int index, const std::string& request_id) const {
  auto request = about<v1::ChooseAlternativeRequest>();
  request.set_offer_id(offer_id);
  request.set_index(index);
  request.set_request_id(request_id);
  return read(connection_->call(&Stub::ChooseAlternative, request).trial());
}

std::vector<Trial> Campaign::trials(std::optional<State> state) const {
  auto request = about<v1::ListTrialsRequest>();
  request.set_page_size(1000);
  if (state) request.set_state(static_cast<v1::TrialState>(*state));
  std::vector<Trial> trials;
  do {
    const auto page = connection_->call(&Stub::ListTrials, request);
    trials = read(page.trials(), std::move(trials));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return trials;
}

std::optional<Trial> Campaign::best() const {
  const auto response = connection_->call(&Stub::GetBest, about<v1::GetBestRequest>());
  if (response.leaders().empty()) return {};
  return read(response.leaders(response.recommended()).trial());
}

}  // namespace leadline
