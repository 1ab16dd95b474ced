#include <iostream>
#include <leadline/client.h>

int main(int argc, char** argv) {
  leadline::Client client(argc > 1 ? argv[1] : "localhost:7410");
  auto campaign = client.create(R"({"name": "oven-cpp", "parameters": [{"name": "heat", "min": 30, "max": 110}],
                                    "objectives": [{"name": "yield", "goal": "maximize"}]})");
  auto trial = campaign.suggest().at(0);
  std::cout << "try " << trial.number("heat") << "\n";
  campaign.report(trial.id, {{"yield", 63.2}});
  std::cout << "best " << campaign.best()->results.at("yield") << "\n";
}
