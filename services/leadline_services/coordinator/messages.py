"""Trials, labels and reports to and from their messages. Reading one checks it."""

from collections.abc import Iterable, Sequence

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import campaign_pb2, coordinator_pb2, space_pb2
from leadline_services import checks
from leadline_services.coordinator.records.lifecycle import Outcome, State, Trial
from leadline_services.coordinator.spec.definition import Definition
from leadline_services.coordinator.store.ledger import Event
from leadline_services.space import Setting, to_values

STATE_CODES = {state: campaign_pb2.TrialState.Value(f"TRIAL_STATE_{state.name}") for state in State}
_STATES = {code: state for state, code in STATE_CODES.items()}


def read_state(code: campaign_pb2.TrialState.ValueType, field: str) -> State | None:
    if code and code not in _STATES:
        raise InvalidArgument(f"is {code}; give one of the TrialState values", field=field)
    return _STATES.get(code)


def read_labels(labels: Sequence[campaign_pb2.Label], field: str) -> dict[str, str]:
    limits.at_most(len(labels), limits.LABELS, "labels", field)
    read: dict[str, str] = {}
    for at, label in enumerate(labels):
        if checks.name(label.name, f"{field}[{at}].name") in read:
            raise InvalidArgument(f"{quoted(label.name)} is given twice; remove one", field=field)
        read[label.name] = checks.text(label.value, f"{field}.{label.name}", limits.TEXT_LENGTH)
    return read


def read_results(
    definition: Definition, measurements: Iterable[space_pb2.Measurement], field: str
) -> dict[str, float | None]:
    read: dict[str, float | None] = {}
    for measurement in measurements:
        name = measurement.name
        if name not in definition.results:
            raise InvalidArgument(unknown("result", name, definition.results), field=field)
        if name in read:
            raise InvalidArgument(f"{quoted(name)} is given twice; remove one", field=field)
        read[name] = checks.number(measurement.value, f"{field}.{name}") if measurement.HasField("value") else None
    return read


def read_sds(measurements: Iterable[space_pb2.Measurement], field: str) -> dict[str, float]:
    read = {}
    for measurement in measurements:
        if measurement.HasField("sd"):
            path = f"{field}.{measurement.name}.sd"
            if not measurement.HasField("value"):
                raise InvalidArgument("has no value to go with; give the result too", field=path)
            if measurement.sd < 0:
                raise InvalidArgument(f"is {measurement.sd:g}; give 0 or more, or leave it out", field=path)
            read[measurement.name] = checks.number(measurement.sd, path)
    return read


def read_outcome(
    definition: Definition, family: str, message: coordinator_pb2.Report | coordinator_pb2.NewTrial, field: str
) -> Outcome:
    """How a trial ended. Only a new trial may be pending, as it is when it has neither a state nor results."""
    results = read_results(definition, message.results, f"{field}.results")
    measured = any(value is not None for value in results.values())
    is_report = isinstance(message, coordinator_pb2.Report)
    correction = isinstance(message, coordinator_pb2.Report) and message.correction
    state = read_state(message.state, f"{field}.state") or (State.COMPLETED if measured or is_report else State.PENDING)
    if state is State.PENDING and is_report:
        raise InvalidArgument("is pending; report completed, failed, lost or abandoned", field=f"{field}.state")
    if state is State.COMPLETED and not (measured or (correction and results) or (is_report and message.actual)):
        problem = "has no value; give at least one, or report the trial as failed or lost"
        raise InvalidArgument(problem, field=f"{field}.results")
    if state is not State.COMPLETED and measured:
        raise InvalidArgument(f"a {state} trial has none; remove them, or the state", field=f"{field}.results")
    if state is State.PENDING and message.actual:
        raise InvalidArgument("is for a trial that has ended; report it with the results", field=f"{field}.actual")
    reason = checks.text(message.reason, f"{field}.reason", limits.REASON_LENGTH)
    path = f"{field}.actual"
    actual = definition.family(family, path).space.read_some(message.actual, path) if message.actual else {}
    return Outcome(state, results, reason, correction, read_sds(message.results, f"{field}.results"), actual)


def write_trial(definition: Definition, trial: Trial) -> campaign_pb2.Trial:
    message = campaign_pb2.Trial(
        id=trial.id,
        state=STATE_CODES[trial.state],
        parameters=_write_values(definition, trial.family, trial.parameters),
        results=_write_results(definition, trial),
        reason=trial.reason,
        origin=trial.origin,
        create_time=trial.create_time,
        end_time=trial.end_time,
    )
    if trial.family or trial.check_of:
        message.family, message.check_of = trial.family, trial.check_of
    for name, value in sorted(trial.labels.items()):
        message.labels.add(name=name, value=value)
    if trial.actual:
        message.actual.extend(_write_values(definition, trial.family, trial.actual))
    if trial.exclusion is not None:
        message.excluded, message.exclusion_reason = True, trial.exclusion
    return message


def write_trials(definition: Definition, trials: Iterable[Trial]) -> list[campaign_pb2.Trial]:
    return [write_trial(definition, trial) for trial in trials]


def write_event(definition: Definition, event: Event) -> campaign_pb2.Event:
    return campaign_pb2.Event(
        sequence=event.sequence,
        time=event.time,
        kind=event.kind,
        trial_id=event.trial_id,
        state=STATE_CODES[State(event.state)] if event.state else campaign_pb2.TRIAL_STATE_UNSPECIFIED,
        results=_write_results(definition, event),
        reason=event.reason,
        actual=_write_values(definition, event.family, event.actual),
        family=event.family,
        attempt=event.attempt if event.kind == "retried" else 0,
    )


def _write_values(definition: Definition, family: str, values: Setting) -> list[space_pb2.Value]:
    names = definition.families[family].space.by_name if values else ()  # the baseline has no family
    return to_values({name: values[name] for name in names if name in values})


def _write_results(definition: Definition, holder: Trial | Event) -> list[space_pb2.Measurement]:
    """In the declared order. An old event may hold a result that is no longer declared, which comes last."""
    results, order = holder.results, definition.result_columns
    names = sorted(results, key=lambda name: order.get(name, len(order)))
    return [space_pb2.Measurement(name=name, value=results[name], sd=holder.sds.get(name)) for name in names]
