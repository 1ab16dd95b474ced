"""A campaign's spec, checked and ready to use."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import campaign_pb2, candidate_pb2, space_pb2
from leadline_services import catalogue, checks, objectives, tables
from leadline_services.coordinator.spec import equations, families
from leadline_services.coordinator.spec.families import Family
from leadline_services.objectives import Objective

_ALTERNATIVES = 4


@dataclass(frozen=True)
class Definition:
    spec: campaign_pb2.CampaignSpec
    families: dict[str, Family]
    objectives: tuple[Objective, ...]
    results: tuple[str, ...]  # every name that may be reported, the objectives first
    strategy: catalogue.Strategy

    @cached_property
    def has_families(self) -> bool:
        return bool(self.spec.families)

    @cached_property
    def transfers(self) -> bool:
        """Whether its model makes use of sources."""
        return bool(self.spec.transfer_from) and self.spec.model in ("", "latent")

    @property
    def has_ending(self) -> bool:
        """Whether its loop has something left to do after the last trial."""
        return self.closed_loop and (self.has_families or self.spec.checks.leaders > 0)

    @property
    def budget(self) -> int | None:
        return self.spec.budget if self.spec.HasField("budget") else None

    @property
    def parallel(self) -> int:
        return self.spec.parallel or 1

    @property
    def closed_loop(self) -> bool:
        return self.spec.HasField("simulator")

    @property
    def guided(self) -> bool:
        """Whether its loop waits for a person's choice."""
        return self.closed_loop and self.spec.HasField("expert")

    @property
    def alternatives(self) -> int:
        return self.spec.expert.alternatives or _ALTERNATIVES

    @cached_property
    def result_columns(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.results)}

    @cached_property
    def decisive(self) -> tuple[str, ...]:
        """The results that decide which setting is best: the objectives, and those that are constrained."""
        count = len(self.objectives)
        constrained = {name for family in self.families.values() for name in family.constraints.results}
        return (*self.results[:count], *(name for name in self.results[count:] if name in constrained))

    @cached_property
    def summary(self) -> campaign_pb2.CampaignSpec:
        """The spec without its tables, which may take megabytes."""
        summary = copied(self.spec)
        if summary.HasField("candidates"):  # an empty table stays, so that a spec that is sent back keeps them
            summary.candidates.ClearField("columns")
        if self.closed_loop:
            summary.simulator.ClearField("table")
        for source in summary.sources:
            source.ClearField("data")
        return copied(summary)  # a message keeps the memory of what it once held

    @cached_property
    def _problems(self) -> dict[str, bytes]:
        spec, problems = self.spec, {}
        for family in self.families.values():
            problem = candidate_pb2.ProposeRequest(
                space=family.message,
                objectives=spec.objectives,
                strategy=spec.strategy,
                replicates=spec.replicates,
                seed=spec.seed,
                constraints=family.conditions,
                results=self.decisive[len(self.objectives) :],
            )
            if family.candidates is not None:
                allowed = family.candidates[family.constraints.allow(family.candidates)]
                problem.candidates.CopyFrom(tables.write(family.space, allowed))
            problems[family.name] = problem.SerializeToString()
        return problems

    def propose_request(self, family: Family, count: int) -> candidate_pb2.ProposeRequest:
        """A new request, with all that does not depend on the trials."""
        request = candidate_pb2.ProposeRequest.FromString(self._problems[family.name])
        request.count = count
        return request

    def family(self, name: str, field: str) -> Family:
        if name not in self.families:
            raise InvalidArgument(unknown("family", name, filter(None, self.families)), field=field)
        return self.families[name]

    def family_of(self, name: str, values: Iterable[space_pb2.Value], field: str) -> Family:
        """The family that is named, or else the only one with just these parameters."""
        if name or not self.has_families:
            return self.family(name, field)
        given, every = {value.name for value in values}, list(self.families.values())
        fitting = [family for family in every if family.space.by_name.keys() == given]
        fitting = fitting or [family for family in every if family.space.by_name.keys() >= given] or every
        if len(fitting) > 1:
            names = ", ".join(quoted(family.name) for family in fitting[:8]) + ", ..." * (len(fitting) > 8)
            raise InvalidArgument(f"is missing, and the parameters do not tell it; give one of {names}", field=field)
        return fitting[0]


def copied(spec: campaign_pb2.CampaignSpec) -> campaign_pb2.CampaignSpec:
    return campaign_pb2.CampaignSpec.FromString(spec.SerializeToString())


def parse(spec: campaign_pb2.CampaignSpec) -> Definition:
    checks.name(spec.name, "name")
    goals = objectives.parse(spec.objectives)
    if not goals:
        raise InvalidArgument("is empty; name the result to optimise, and its goal", field="objectives")
    limits.at_most(len(goals) + len(spec.results), limits.RESULTS, "results, with the objectives", "results")
    results = [
        *((goal.name, f"objectives[{at}].name") for at, goal in enumerate(goals)),
        *((checks.name(name, f"results[{at}]"), f"results[{at}]") for at, name in enumerate(spec.results)),
    ]
    parsed = families.parse(spec, results)
    if spec.HasField("physics"):
        parsed = equations.share(spec.physics, parsed, [name for name, _ in results])
    _check_sizes(spec)
    _check_expert(spec)
    _check_sources(spec)
    catalogue.models(spec.model, spec, "model")
    strategy = catalogue.strategy(spec.strategy, "strategy")
    return Definition(spec, parsed, goals, tuple(name for name, _ in results), strategy)


def _check_sizes(spec: campaign_pb2.CampaignSpec) -> None:
    for field, most in (("budget", limits.TRIALS), ("parallel", limits.PARALLEL)):
        if spec.HasField(field) and not 1 <= getattr(spec, field) <= most:  # type: ignore[arg-type]
            raise InvalidArgument(f"is {getattr(spec, field)}; give a number from 1 to {most:,}", field=field)
    if spec.HasField("simulator") and not spec.HasField("budget"):
        raise InvalidArgument("is missing; a closed loop needs the number of trials to stop at", field="budget")
    if spec.HasField("parallel") and not spec.HasField("simulator"):
        problem = "counts simulations; name a simulator, or remove it and ask for several suggestions at once"
        raise InvalidArgument(problem, field="parallel")
    if spec.HasField("checks") and not spec.HasField("simulator"):
        raise InvalidArgument("are simulations; name a simulator, or remove them", field="checks")
    if not 0 <= spec.checks.leaders <= limits.CHECKS:
        raise InvalidArgument(f"is {spec.checks.leaders}; give 0 to {limits.CHECKS}", field="checks.leaders")


def _check_expert(spec: campaign_pb2.CampaignSpec) -> None:
    expert = spec.expert
    if expert.HasField("alternatives") and not 2 <= expert.alternatives <= limits.ALTERNATIVES:
        raise InvalidArgument(f"is {expert.alternatives}; give 2 to {limits.ALTERNATIVES}", field="expert.alternatives")
    if expert.HasField("timeout") and not spec.HasField("simulator"):
        raise InvalidArgument("is for a closed loop; name a simulator, or remove it", field="expert.timeout")
    if expert.HasField("timeout") and not 0 < expert.timeout <= limits.EXPERT_SECONDS:
        problem = f"is {expert.timeout:g}; give seconds, above 0 and up to {limits.EXPERT_SECONDS:g}, or leave it out"
        raise InvalidArgument(problem, field="expert.timeout")


def _check_sources(spec: campaign_pb2.CampaignSpec) -> None:
    for at, name in enumerate(spec.transfer_from):
        field = f"transfer_from[{at}]"
        if checks.name(name, field, limits.TEXT_LENGTH) == spec.name:
            raise InvalidArgument("is this campaign itself; name an earlier one", field=field)
        if name in spec.transfer_from[:at]:
            raise InvalidArgument(f"{quoted(name)} is listed twice; remove one", field=field)
    seen = set()
    for at, source in enumerate(spec.sources):
        if (key := (source.name, source.family.casefold())) in seen:
            raise InvalidArgument(f"{quoted(source.name)} is given twice; remove one", field=f"sources[{at}]")
        if not source.data.columns:
            raise InvalidArgument("is missing; give the table, or the path of a CSV file", field=f"sources[{at}].data")
        seen.add(key)
