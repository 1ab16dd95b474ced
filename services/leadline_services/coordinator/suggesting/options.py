"""Asks the other services for an offer's options. Nothing here touches the store."""

from leadline.v1 import campaign_pb2, candidate_pb2, surrogate_pb2
from leadline_services.coordinator.records.evidence import Dossier
from leadline_services.coordinator.records.lifecycle import Origin, Trial
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.spec.families import Family
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.coordinator.suggesting import proposals, shapes
from leadline_services.coordinator.suggesting.proposals import Proposal, Proposer
from leadline_services.space import Setting, Space, to_values

_MOST_ROUNDS = 5  # of asking again because a shape was invalid

Options = list[campaign_pb2.Option]


def find(
    services: Services, proposer: Proposer, ledger: Ledger, dossier: Dossier, count: int
) -> tuple[Options, Proposal]:
    """The proposal's trials are the invalid shapes that were met on the way, to be stored and learnt from."""
    campaign, definition = ledger.campaign, ledger.definition
    proposal, options, name = Proposal(campaign, 1, dict(campaign.warm_starts), campaign.chances), [], ""
    if definition.has_families:
        proposal = proposer.propose(ledger, dossier, 1, proposals.entrants(definition, "", ()))
        if not proposal.trials or proposal.trials[-1].invalid:
            return [], proposal
        pick = proposal.trials.pop()
        name = pick.family
        options = [campaign_pb2.Option(family=name, parameters=to_values(pick.parameters), utility=1)]
    family = definition.families[name]
    for _ in range(_MOST_ROUNDS):
        evidence = dossier.supposing(proposal.trials).families[name]
        problem = definition.propose_request(family, count)
        problem.step = campaign.suggested + len(proposal.trials)
        proposer.inform(problem, evidence, proposal)
        question = candidate_pb2.ProposeAlternativesRequest(problem=problem)
        answer = services.candidate.call(lambda stub: stub.ProposeAlternatives, question)
        valid = _valid(services, family, answer, proposal)
        options = max(valid, options, key=len)
        if len(valid) == len(answer.settings):
            break
    if options and problem.HasField("model") and evidence.can_predict(definition.decisive):
        wanted = surrogate_pb2.EvaluateRequest(model=problem.model)
        for option in options:
            wanted.settings.add(parameters=option.parameters)
        predictions = services.surrogate.call(lambda stub: stub.Evaluate, wanted).predictions
        for option, prediction in zip(options, predictions, strict=True):
            option.prediction.CopyFrom(prediction)
    return options, proposal


def _valid(
    services: Services, family: Family, answer: candidate_pb2.ProposeAlternativesResponse, proposal: Proposal
) -> Options:
    """Adds the others to the proposal, as failed trials."""
    valid: Options = []
    for values, utility in zip(answer.settings, answer.utilities, strict=True):
        setting = family.space.read(values.parameters, "suggestion")
        if family.shape and (flaw := shapes.build(services, family, setting).invalid):
            trial_id = sum(proposal.campaign.counts.values()) + len(proposal.trials) + 1
            trial = Trial(trial_id, Origin.SUGGESTED, setting, family=family.name)
            proposal.trials.append(shapes.rejected(trial, flaw))
        else:
            valid.append(campaign_pb2.Option(family=family.name, parameters=to_values(setting), utility=utility))
    for option in reversed(valid):
        option.utility = option.utility / valid[0].utility if valid[0].utility else 1
    return valid


def differences(space: Space, best: Setting, offered: Setting) -> list[campaign_pb2.Difference]:
    """The largest first."""
    before, after = space.to_points(space.rows([best, offered]))
    steps = zip(to_values({name: best[name] for name in offered}), to_values(offered), after - before, strict=True)
    found = [
        campaign_pb2.Difference(parameter=old.name, best=old, offered=new, share=1 if new.HasField("text") else step)
        for old, new, step in steps
        if old != new
    ]
    return sorted(found, key=lambda difference: -abs(difference.share))
