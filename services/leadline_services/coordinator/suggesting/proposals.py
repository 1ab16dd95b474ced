"""Asks the surrogate, candidate and geometry services for new trials. Nothing here touches the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from leadline.errors import InvalidArgument
from leadline.v1 import candidate_pb2, space_pb2
from leadline_services import tables
from leadline_services.coordinator.records.evidence import Dossier, Evidence
from leadline_services.coordinator.records.lifecycle import Origin, State, Trial
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.spec.definition import Definition
from leadline_services.coordinator.spec.families import Family
from leadline_services.coordinator.store.ledger import CampaignRow, Ledger
from leadline_services.coordinator.suggesting import redrawing, shapes
from leadline_services.coordinator.suggesting.fits import BRIEF_BYTES, Fits, WarmStart
from leadline_services.coordinator.suggesting.priors import Priors
from leadline_services.space import Setting, to_values

Entrants = Mapping[str, Setting]  # the families that take part, each with its fixed values


@dataclass
class Proposal:
    campaign: CampaignRow  # as it stood when the work began
    wanted: int
    warm_starts: dict[str, WarmStart]
    chances: Mapping[str, float]
    trials: list[Trial] = field(default_factory=list)  # with the invalid shapes among them, as failed
    invalid_in_a_row: int = 0

    @property
    def gave_up(self) -> bool:
        return self.invalid_in_a_row == shapes.MOST_INVALID

    def suits(self, now: CampaignRow) -> bool:
        then = self.campaign
        return (then.uid, then.revision, then.suggested) == (now.uid, now.revision, now.suggested)


def entrants(definition: Definition, name: str, fixed: Sequence[space_pb2.Value]) -> Entrants:
    """The families that allow the fixed values."""
    allowing, refusals = {}, []
    for family in [definition.family(name, "family")] if name else definition.families.values():
        try:
            held = family.space.read_some(fixed, "fixed")
            family.space.require_inside(held, "fixed")
            allowing[family.name] = held
        except InvalidArgument as refusal:
            refusals.append(refusal)
    if not allowing:
        raise max(refusals, key=lambda refusal: len(refusal.field))  # a wrong value says more than an unknown name
    return allowing


class Proposer:
    def __init__(self, services: Services, priors: Priors) -> None:
        self._services = services
        self._priors = priors
        self.fits = Fits(services.surrogate)

    def propose(self, ledger: Ledger, dossier: Dossier | None, wanted: int, among: Entrants) -> Proposal:
        """Each invalid shape is learnt from and replaced. Only a campaign without families may lack a `dossier`."""
        campaign, definition = ledger.campaign, ledger.definition
        proposal = Proposal(campaign, wanted, dict(campaign.warm_starts), campaign.chances)
        first, missing = sum(campaign.counts.values()) + 1, wanted
        while missing and not proposal.gave_up:
            known = dossier.supposing(proposal.trials) if dossier and proposal.trials else dossier
            if known and (redrawn := self._redrawn(known, proposal, among)):
                picks, missing = [redrawn], missing - 1
            else:
                picks, missing = self._pick(definition, known, proposal, missing, among), 0
            for family, setting in picks:
                trial = Trial(first + len(proposal.trials), Origin.SUGGESTED, setting, family=family.name)
                if family.shape and (flaw := shapes.build(self._services, family, setting).invalid):
                    trial, missing = shapes.rejected(trial, flaw), missing + 1
                proposal.trials.append(trial)
                proposal.invalid_in_a_row = proposal.invalid_in_a_row + 1 if trial.invalid else 0
                if proposal.gave_up:
                    break
        return proposal

    def chances(self, ledger: Ledger, dossier: Dossier) -> Mapping[str, float]:
        proposal = Proposal(ledger.campaign, 0, dict(ledger.campaign.warm_starts), {})
        self._pick(ledger.definition, dossier, proposal, 0, entrants(ledger.definition, "", ()))
        return proposal.chances

    def require_feasible(self, definition: Definition) -> None:
        """Refuses constraints that a bounded search finds no setting for. Candidates were checked one by one."""
        for at, family in enumerate(definition.families.values()):
            if not family.constraints.on_parameters or family.candidates is not None:
                continue
            request = definition.propose_request(family, 1)
            request.strategy = "random"
            if not self._services.candidate.call(lambda stub: stub.Propose, request).settings:
                problem = "no setting was found that keeps them all; loosen one, or change the bounds or the steps"
                raise InvalidArgument(problem, field=f"families[{at}].constraints" if family.name else "constraints")

    def _redrawn(self, dossier: Dossier, proposal: Proposal, among: Entrants) -> tuple[Family, Setting] | None:
        """The best shape in the widest family's parameters, if that is due. It comes first in its batch."""
        definition = dossier.definition
        is_free = definition.has_families and definition.strategy.uses_model and _is_open(definition, among)
        if is_free and not proposal.trials and redrawing.is_due(proposal.campaign.suggested, proposal.wanted):
            return redrawing.leader(self._services, dossier)
        return None

    def _pick(
        self, definition: Definition, dossier: Dossier | None, proposal: Proposal, count: int, among: Entrants
    ) -> list[tuple[Family, Setting]]:
        families, requests = [definition.families[name] for name in among], []
        step = proposal.campaign.suggested + len(proposal.trials)
        for family in families:
            requests.append(request := definition.propose_request(family, count))
            request.step = step
            request.fixed.extend(to_values(among[family.name]))
            if dossier is not None:
                self.inform(request, dossier.families[family.name], proposal)
        if not definition.has_families:
            return self._pick_in_the_only_family(definition, families[0], requests[0])
        question = candidate_pb2.ProposeAmongRequest(
            families=requests, strategy=definition.spec.strategy, count=count, seed=definition.spec.seed, step=step
        )
        answer = self._services.candidate.call(lambda stub: stub.ProposeAmong, question)
        if _is_open(definition, among):
            proposal.chances = dict(zip(among, answer.chances, strict=False))
        return [_read(families[at], setting) for at, setting in zip(answer.families, answer.settings, strict=True)]

    def _pick_in_the_only_family(
        self, definition: Definition, family: Family, request: candidate_pb2.ProposeRequest
    ) -> list[tuple[Family, Setting]]:
        one_from_a_small_model = request.count == 1 and 0 < request.model.ByteSize() < BRIEF_BYTES
        brief = (one_from_a_small_model or not definition.strategy.uses_model) and not family.constraints.on_parameters
        settings = self._services.candidate.call(lambda stub: stub.Propose, request, brief=brief).settings
        return [_read(family, setting) for setting in settings]

    def inform(self, request: candidate_pb2.ProposeRequest, evidence: Evidence, proposal: Proposal) -> None:
        """Adds a family's model and trials. A family that competes gets a model from its first result or failure on."""
        definition, name = evidence.definition, evidence.family.name
        pending = evidence.teaching(State.PENDING)
        tried, modelled = ~pending, evidence.teaching(State.COMPLETED) | evidence.teaching(State.FAILED)
        if definition.strategy.uses_model and (
            (modelled.any() if name else evidence.can_predict(definition.decisive))
            or self._priors.prior(proposal.campaign, evidence)
        ):
            fit = self.fits.fit_if_changed if name else self.fits.fit
            earlier = proposal.warm_starts.get(name, ())
            model, proposal.warm_starts[name] = self._priors.fit(
                proposal.campaign, evidence, definition.decisive, lambda question: fit(question, earlier)
            )
            request.model.CopyFrom(model)
            # The model holds its own rows, but as they were really run, so a plan that differs is still sent.
            tried &= ~modelled | (evidence.actual != evidence.planned).any(axis=1)
        for table, chosen in ((request.pending, pending), (request.tried, tried)):
            if chosen.any():
                table.CopyFrom(tables.write(evidence.family.space, evidence.planned[chosen]))


def _is_open(definition: Definition, among: Entrants) -> bool:
    """Whether every family takes part, with nothing fixed."""
    return len(among) == len(definition.families) and not any(among.values())


def _read(family: Family, setting: space_pb2.Setting) -> tuple[Family, Setting]:
    return family, family.space.read(setting.parameters, "suggestion")
