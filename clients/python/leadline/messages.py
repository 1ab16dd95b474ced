"""Plain values to and from the API's messages. Nothing here calls a server."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from leadline import scalars, values
from leadline.errors import InvalidArgument, unknown
from leadline.v1 import campaign_pb2, space_pb2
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
        elif value is None:
            raise InvalidArgument("is empty; give a value", field=path)
        else:
            written.append(space_pb2.Value(name=name, text=scalars.text(value, path)))
    return written


def write_results(results: object, field: str) -> list[space_pb2.Measurement]:
    return [
        space_pb2.Measurement(name=name, value=None if value is None else scalars.number(value, f"{field}.{name}"))
        for name, value in scalars.pairs(results, field)
    ]


def write_labels(labels: object, field: str = "labels") -> list[campaign_pb2.Label]:
    return [
        campaign_pb2.Label(name=name, value="" if value is None else scalars.text(value, f"{field}.{name}"))
        for name, value in scalars.pairs(labels, field)
    ]


def write_report(report: values.Report, field: str) -> api.Report:
    if not isinstance(report, values.Report):
        raise scalars.wrong(report, "a leadline.Report", field)
    return api.Report(
        trial_id=scalars.whole(report.trial_id, f"{field}.trial_id"),
        correction=scalars.boolean(report.correction, f"{field}.correction"),
        **_write_outcome(report, field),
    )


def write_new_trial(trial: values.NewTrial, choices: Choices, field: str) -> api.NewTrial:
    if not isinstance(trial, values.NewTrial):
        raise scalars.wrong(trial, "a leadline.NewTrial", field)
    parameters = write_values(trial.parameters, choices, f"{field}.parameters")
    return api.NewTrial(parameters=parameters, **_write_outcome(trial, field))


def _write_outcome(outcome: values.Report | values.NewTrial, field: str) -> dict[str, Any]:
    return {
        "results": write_results(outcome.results, f"{field}.results"),
        "state": write_state(outcome.state, f"{field}.state"),
        "reason": scalars.text(outcome.reason, f"{field}.reason"),
        "labels": write_labels(outcome.labels, f"{field}.labels"),
    }


def read_values(given: Iterable[space_pb2.Value]) -> dict[str, float | str]:
    return {value.name: value.text if value.HasField("text") else value.number for value in given}


def _read_results(results: Iterable[space_pb2.Measurement]) -> dict[str, float]:
    return {result.name: result.value for result in results if result.HasField("value")}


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
        uid=campaign.uid,
        create_time=campaign.create_time,
        spec=read_document(campaign.spec),
    )


def read_document(message: Message) -> dict[str, Any]:
    """Any message, laid out as in a campaign file."""
    return {field.name: _read_field(field, value) for field, value in message.ListFields()}


def _read_field(field: FieldDescriptor, value: Any) -> Any:
    if field.message_type is None:
        return list(value) if field.is_repeated else value
    if not field.is_repeated:
        return read_document(value)
    return read_values(value) if field.message_type is space_pb2.Value.DESCRIPTOR else list(map(read_document, value))


def read_prediction(prediction: space_pb2.Prediction) -> dict[str, values.Estimate]:
    return {each.name: values.Estimate(each.mean, each.sd, each.lower, each.upper) for each in prediction.estimates}


def read_simulator(simulator: space_pb2.SimulatorSummary) -> values.Simulator:
    return values.Simulator(simulator.name, simulator.summary, read_values(simulator.settings))


def read_simulation(run: api.SimulateResponse) -> values.Simulation:
    return values.Simulation(_STATES[run.state], _read_results(run.results), run.reason, run.log)
