"""Plain values to and from the API's messages. Nothing here calls a server."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from leadline import scalars, values
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import campaign_pb2, model_pb2, space_pb2, transfer_pb2
from leadline.v1 import coordinator_pb2 as api

Choices = Mapping[str, Collection[str]]  # of each categorical parameter

_STATE_CODES = {state: campaign_pb2.TrialState.Value(f"TRIAL_STATE_{state.upper()}") for state in values.TRIAL_STATES}
_STATES = {code: state for state, code in _STATE_CODES.items()}


def write_state(state: str | None, field: str = "state") -> campaign_pb2.TrialState.ValueType:
    if state is None:
        return campaign_pb2.TRIAL_STATE_UNSPECIFIED
    if (name := scalars.text(state, field)) not in _STATE_CODES:
        raise InvalidArgument(unknown("state", name, _STATE_CODES), field=field)
    return _STATE_CODES[name]


def write_values(given: object, choices: Choices, field: str) -> list[space_pb2.Value]:
    written = []
    for name, value in scalars.pairs(given, field):
        path = f"{field}.{name}"
        if name in choices:
            written.append(space_pb2.Value(name=name, text=scalars.choice(value, choices[name], path)))
        elif scalars.is_number(value):
            written.append(space_pb2.Value(name=name, number=scalars.number(value, path)))
        elif scalars.plain(value) is None:
            raise InvalidArgument("is empty; give a value", field=path)
        else:
            written.append(space_pb2.Value(name=name, text=scalars.text(value, path)))
    return written


def write_settings(settings: object, choices: Choices, field: str) -> list[space_pb2.Setting]:
    return [
        space_pb2.Setting(parameters=write_values(setting, choices, f"{field}[{at}].parameters"))
        for at, setting in enumerate(scalars.rows(settings, field))
    ]


def write_results(results: object, sds: object, field: str) -> list[space_pb2.Measurement]:
    written = [
        space_pb2.Measurement(name=name, value=_measured(value, f"{field}.{name}"))
        for name, value in scalars.pairs(results, field)
    ]
    for name, given in scalars.pairs(sds, f"{field.removesuffix('results')}sds"):
        if (sd := _measured(given, f"{field}.{name}.sd")) is None:
            continue
        if (measurement := next((each for each in written if each.name == name), None)) is None:
            raise InvalidArgument(f"has an sd for {quoted(name)} but no value; give the result too", field=field)
        measurement.sd = sd
    return written


def _measured(value: object, field: str) -> float | None:
    if scalars.plain(value) is None:
        return None
    if math.isnan(number := scalars.number(value, field)):  # an empty cell, or a run that diverged?
        problem = "is nan; give a finite number, or None if it was not measured, or fail the trial"
        raise InvalidArgument(problem, field=field)
    return number


def write_labels(labels: object, field: str = "labels") -> list[campaign_pb2.Label]:
    return [
        campaign_pb2.Label(name=name, value="" if scalars.is_blank(value) else scalars.text(value, f"{field}.{name}"))
        for name, value in scalars.pairs(labels, field)
    ]


def write_report(report: values.Report, choices: Choices, field: str) -> api.Report:
    if not isinstance(report, values.Report):
        raise scalars.wrong(report, "a leadline.Report", field)
    return api.Report(
        trial_id=scalars.whole(report.trial_id, f"{field}.trial_id"),
        correction=scalars.boolean(report.correction, f"{field}.correction"),
        **_write_outcome(report, choices, field),
    )


def write_new_trial(trial: values.NewTrial, choices: Choices, field: str) -> api.NewTrial:
    if not isinstance(trial, values.NewTrial):
        raise scalars.wrong(trial, "a leadline.NewTrial", field)
    parameters = write_values(trial.parameters, choices, f"{field}.parameters")
    return api.NewTrial(
        parameters=parameters,
        family=scalars.text(trial.family, f"{field}.family"),
        excluded=scalars.boolean(trial.excluded, f"{field}.excluded"),
        exclusion_reason=scalars.text(trial.exclusion_reason, f"{field}.exclusion_reason"),
        **_write_outcome(trial, choices, field),
    )


def _write_outcome(outcome: values.Report | values.NewTrial, choices: Choices, field: str) -> dict[str, Any]:
    return {
        "results": write_results(outcome.results, outcome.sds, f"{field}.results"),
        "actual": write_values(outcome.actual, choices, f"{field}.actual"),
        "state": write_state(outcome.state, f"{field}.state"),
        "reason": scalars.text(outcome.reason, f"{field}.reason"),
        "labels": write_labels(outcome.labels, f"{field}.labels"),
    }


def read_values(given: Iterable[space_pb2.Value]) -> dict[str, float | str]:
    return {value.name: value.text if value.HasField("text") else value.number for value in given}


def _read_results(results: Iterable[space_pb2.Measurement]) -> dict[str, float]:
    return {result.name: result.value for result in results if result.HasField("value")}


def _read_sds(results: Iterable[space_pb2.Measurement]) -> dict[str, float]:
    return {result.name: result.sd for result in results if result.HasField("sd")}


def read_trial(trial: campaign_pb2.Trial) -> values.Trial:
    return values.Trial(
        id=trial.id,
        state=_STATES[trial.state],
        parameters=read_values(trial.parameters),
        results=_read_results(trial.results),
        labels={label.name: label.value for label in trial.labels},
        reason=trial.reason,
        origin=trial.origin,
        create_time=trial.create_time,
        end_time=trial.end_time,
        sds=_read_sds(trial.results),
        actual=read_values(trial.actual),
        excluded=trial.excluded,
        exclusion_reason=trial.exclusion_reason,
        family=trial.family,
        check_of=trial.check_of or None,
    )


def read_event(event: campaign_pb2.Event) -> values.Event:
    return values.Event(
        sequence=event.sequence,
        time=event.time,
        kind=event.kind,
        trial_id=event.trial_id or None,
        state=_STATES.get(event.state),
        results=_read_results(event.results),
        reason=event.reason,
        sds=_read_sds(event.results),
        actual=read_values(event.actual),
        attempt=event.attempt or None,
        family=event.family,
    )


def read_record(record: api.GetTrialResponse) -> values.TrialRecord:
    return values.TrialRecord(read_trial(record.trial), [read_event(event) for event in record.history], record.log)


def read_status(campaign: campaign_pb2.Campaign) -> values.Status:
    return values.Status(
        name=campaign.spec.name,
        state=campaign_pb2.CampaignState.Name(campaign.state).removeprefix("CAMPAIGN_STATE_").lower(),
        reason=campaign.reason,
        pending=campaign.pending,
        completed=campaign.completed,
        failed=campaign.failed,
        lost=campaign.lost,
        abandoned=campaign.abandoned,
        spent=campaign.spent,
        budget=campaign.spec.budget if campaign.spec.HasField("budget") else None,
        revision=campaign.revision,
        candidate_count=campaign.candidate_count,
        uid=campaign.uid,
        create_time=campaign.create_time,
        spec=read_document(campaign.spec),
        families=_read_standings(campaign.families),
        pending_checks=campaign.pending_checks,
        open_offer_id=campaign.open_offer_id or None,
    )


def _read_standings(families: Collection[campaign_pb2.FamilyStanding]) -> dict[str, values.FamilyStanding]:
    total = sum(each.trials for each in families)
    return {
        each.name: values.FamilyStanding(
            trials=each.trials,
            share=each.trials / (total or 1),
            best_trial_id=each.best_trial_id or None,
            best_results=_read_results(each.best_results),
            chance=each.chance if each.HasField("chance") else None,
        )
        for each in families
    }


def read_document(message: Message) -> dict[str, Any]:
    """Any message, laid out as in a campaign file."""
    return {field.name: _read_field(field, value) for field, value in message.ListFields()}


def _read_field(field: FieldDescriptor, value: Any) -> Any:
    if field.containing_type is space_pb2.ChoiceDescriptor.DESCRIPTOR and field.is_repeated:
        return [None if math.isnan(number) else number for number in value]  # JSON has no NaN
    if field.message_type is None:
        return list(value) if field.is_repeated else value
    if not field.is_repeated:
        return read_document(value)
    return read_values(value) if field.message_type is space_pb2.Value.DESCRIPTOR else list(map(read_document, value))


def read_estimates(holder: space_pb2.Prediction | api.Leader) -> dict[str, values.Estimate]:
    return {
        each.name: values.Estimate(
            each.mean, each.sd, each.lower, each.upper, each.median, each.true_lower, each.true_upper
        )
        for each in holder.estimates
    }


def read_leaders(best: api.GetBestResponse) -> list[values.Leader]:
    luckiest = read_trial(best.luckiest) if best.HasField("luckiest") else None
    baseline = read_trial(best.baseline) if best.HasField("baseline") else None
    return [
        values.Leader(
            **vars(read_trial(leader.trial)),
            estimates=read_estimates(leader),
            luckiest=luckiest,
            check=read_trial(leader.check) if leader.HasField("check") else None,
            baseline=baseline,
        )
        for leader in best.leaders
    ]


def read_offer(offer: campaign_pb2.Offer) -> values.Offer:
    return values.Offer(
        id=offer.id,
        options=list(map(_read_option, offer.options)),
        state=campaign_pb2.OfferState.Name(offer.state).removeprefix("OFFER_STATE_").lower(),
        stale=offer.stale,
        stale_reason=offer.stale_reason,
        best=read_trial(offer.best) if offer.HasField("best") else None,
        chosen_index=offer.chosen_index if offer.HasField("chosen_index") else None,
        trial_id=offer.trial_id or None,
        chooser=offer.chooser,
        reason=offer.reason,
        timed_out=offer.timed_out,
        create_time=offer.create_time,
        end_time=offer.end_time,
        expire_time=offer.expire_time,
    )


def _read_option(option: campaign_pb2.Option) -> values.Option:
    offered, best = read_values(option.parameters), read_values(each.best for each in option.differences)
    differences = {
        each.parameter: values.Difference(each.parameter, best[each.parameter], offered[each.parameter], each.share)
        for each in option.differences
    }
    return values.Option(offered, option.utility, read_estimates(option.prediction), differences, option.family)


def read_findings(findings: model_pb2.Findings) -> values.Findings:
    report = findings.physics
    physics = values.PhysicsReport(
        {each.name: values.Constant(each.value, each.lower, each.upper) for each in report.constants},
        [values.Equation(each.text, each.residual, each.contradicted) for each in report.equations],
        report.method,
        report.weight,
    )
    transfer = {each.name: _read_transfer(each) for each in findings.transfer}
    return values.Findings(physics if findings.HasField("physics") else None, transfer)


def _read_transfer(report: transfer_pb2.TransferReport) -> values.TransferReport:
    directions = [
        values.Direction(each.share, {part.parameter: part.weight for part in each.loadings})
        for each in report.directions
    ]
    sources = {
        each.name: values.SourceWeight(each.rows, each.weight, each.agreement if each.HasField("agreement") else None)
        for each in report.sources
    }
    return values.TransferReport(report.method, len(directions), directions, report.error, sources, report.set_aside)


def read_fit(fit: api.FitTableResponse) -> values.Fit:
    return values.Fit(
        parameters=list(map(read_document, fit.parameters)),
        results=list(fit.results),
        notes=list(fit.notes),
        physics=read_findings(fit.findings).physics,
        assessments=read_assessments(fit),
        settings=[read_values(setting.parameters) for setting in fit.settings],
        predictions=list(map(read_estimates, fit.predictions)),
        picture=values.Picture(fit.picture) or None,
    )


def read_assessments(
    holder: api.AssessModelResponse | api.FitTableResponse, family: str = ""
) -> dict[str, values.Assessment]:
    findings = read_findings(holder.findings)
    return {each.name: _read_assessment(each, family, findings) for each in holder.assessments}


def _read_assessment(assessment: space_pb2.Assessment, family: str, findings: values.Findings) -> values.Assessment:
    return values.Assessment(
        error=assessment.error,
        baseline_error=assessment.baseline_error,
        coverage=assessment.coverage,
        noise=assessment.noise,
        importances={each.parameter: each.share for each in assessment.importances},
        measured=list(assessment.measured),
        predicted=list(assessment.predicted),
        lower=list(assessment.lower),
        upper=list(assessment.upper),
        family=family,
        findings=findings,
    )


def read_slices(response: api.GetSlicesResponse) -> values.Slices:
    along = {
        each.parameter: values.Slice(
            [read_values([value])[value.name] for value in each.values],
            list(map(read_estimates, each.predictions)),
            list(each.allowed),
        )
        for each in response.slices
    }
    return values.Slices(read_values(response.through), along, response.family)


def read_outline(built: api.GetOutlineResponse) -> values.Outline:
    return values.Outline(list(built.outline.x), list(built.outline.y), built.invalid, built.text)


def read_simulator(simulator: space_pb2.SimulatorSummary) -> values.Simulator:
    return values.Simulator(simulator.name, simulator.summary, read_values(simulator.settings))


def read_simulation(run: api.SimulateResponse) -> values.Simulation:
    details = read_details(run.details)
    return values.Simulation(_STATES[run.state], _read_results(run.results), run.reason, run.log, details)


def read_details(line: str) -> dict[str, Any]:
    return dict(json.loads(line or "{}"))
