// Campaigns and trials as plain values. Every write takes an optional request id that you can make again.
#pragma once

#include <map>
#include <variant>
#include <vector>

#include "leadline/connection.h"

namespace leadline {

using Value = std::variant<double, std::string>;
using Setting = std::map<std::string, Value>;
using Results = std::map<std::string, double>;
using Labels = std::map<std::string, std::string>;

enum class State { pending = 1, completed, failed, lost, abandoned };  // numbered as v1::TrialState

struct Trial {
  int id = 0;
  State state = State::pending;
  Setting parameters, actual;
  Results results, sds;
  Labels labels;
  std::string reason, family;
  bool excluded = false;

  double number(const std::string& parameter) const { return std::get<double>(parameters.at(parameter)); }
  const std::string& choice(const std::string& parameter) const {
    return std::get<std::string>(parameters.at(parameter));
  }
};

struct Suggestions : std::vector<Trial> {
  std::string shortfall;  // why there are fewer than were asked for, such as "budget"
};

struct SuggestOptions {
  std::string request_id;
  Setting fixed;
  Labels labels;
  std::string family;
};

struct Report {
  int trial_id = 0;
  Results results;  // one that is left out is not measured
  State state = State::completed;
  std::string reason;
  Results sds;
  Setting actual;
  Labels labels;
  bool correction = false;
};

struct Estimate {
  double mean, sd, lower, upper;
};

struct Option {
  Setting parameters;
  double utility;
  std::map<std::string, Estimate> prediction;
  std::string family;
};

struct Offer {
  int id;
  std::vector<Option> options;
};

class Campaign {
 public:
  Campaign(std::shared_ptr<Connection> connection, std::string name)
      : connection_(std::move(connection)), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  Suggestions suggest(int count = 1, const SuggestOptions& options = {}) const;
  // A result from elsewhere or, without results, a trial to run.
  Trial add(const Setting& parameters, const Results& results = {}, const std::string& request_id = "") const;
  Trial report(int trial_id, const Results& results, const std::string& request_id = "") const;
  // The design itself does not work.
  Trial fail(int trial_id, const std::string& reason = "", const std::string& request_id = "") const;
  // A mishap that is not the design's fault.
  Trial lose(int trial_id, const std::string& reason = "", const std::string& request_id = "") const;
  // Stored whole or not at all.
  std::vector<Trial> report_many(const std::vector<Report>& reports, const std::string& request_id = "") const;
  // A count of 0 means the campaign's own, or else 4.
  Offer alternatives(int count = 0, const std::string& request_id = "") const;
  Trial choose(int offer_id, int index, const std::string& request_id = "") const;
  std::vector<Trial> trials(std::optional<State> state = {}) const;
  std::optional<Trial> best() const;

 private:
  template <class Request>
  Request about() const {
    Request request;
    request.set_campaign(name_);
    return request;
  }

  std::shared_ptr<Connection> connection_;
  std::string name_;
};

class Client {
 public:
  explicit Client(std::string address = "localhost:7410", Options options = {})
      : connection_(std::make_shared<Connection>(std::move(address), std::move(options))) {}

  // An identical campaign that exists is returned. The text is a CampaignSpec in protobuf's JSON mapping.
  Campaign create(const std::string& json, const std::string& request_id = "") const;
  Campaign create(const v1::CampaignSpec& spec, const std::string& request_id = "") const;
  Campaign campaign(const std::string& name) const;

  // For the rest of the API.
  Connection& connection() const { return *connection_; }

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace leadline
