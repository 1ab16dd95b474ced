"""A trial's simulations: what they are called, and what their ends mean for the trial."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from leadline import limits
from leadline.errors import InvalidArgument
from leadline.v1 import campaign_pb2, simulation_pb2, space_pb2
from leadline_services.coordinator import messages
from leadline_services.coordinator.records import campaigns, trials
from leadline_services.coordinator.records.lifecycle import CHECKING, Origin, Outcome, State, Trial
from leadline_services.coordinator.spec.definition import Definition
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.space import to_values

ATTEMPTS = 3
ENDS = {
    simulation_pb2.RUN_STATE_COMPLETED: State.COMPLETED,
    simulation_pb2.RUN_STATE_FAILED: State.FAILED,
    simulation_pb2.RUN_STATE_LOST: State.LOST,
}


def run_id(uid: str, trial: Trial) -> str:
    return f"{uid}-{trial.id}-{trial.attempt}"


def trial_id(run_id: str) -> int:
    """0 for an id that no loop gave."""
    match = re.fullmatch(r"\w+-(\d{1,9})-\d+", run_id)
    return int(match[1]) if match else 0


def held_up(listed: Sequence[simulation_pb2.Run]) -> str:
    """Why runs have not begun, in words."""
    if not (waiting := [run for run in listed if run.waiting_for]):
        return ""
    others = f" (and {len(waiting) - 1} more)" if waiting[1:] else ""
    return f"trial {trial_id(waiting[0].id)}{others} is waiting: {waiting[0].waiting_for}"[: limits.REASON_LENGTH]


def simulator_for(spec: campaign_pb2.CampaignSpec, origin: Origin) -> space_pb2.Simulator:
    if origin not in CHECKING:
        return spec.simulator
    baseline = spec.checks.baseline.settings if origin is Origin.BASELINE else ()
    settings = {each.name: each for each in (*spec.simulator.settings, *spec.checks.settings, *baseline)}
    simulator = space_pb2.Simulator()
    simulator.CopyFrom(spec.simulator)
    del simulator.settings[:]
    simulator.settings.extend(settings.values())
    return simulator


def start_request(
    uid: str, definition: Definition, trial: Trial, outline: space_pb2.Outline | None
) -> simulation_pb2.StartRunRequest:
    seed = hashlib.blake2b(f"{definition.spec.seed} {trial.id}".encode(), digest_size=7).digest()
    shaping = definition.families[trial.family].shaping if outline else frozenset()
    return simulation_pb2.StartRunRequest(
        id=run_id(uid, trial),
        simulator=simulator_for(definition.spec, trial.origin),
        parameters=to_values({name: value for name, value in trial.parameters.items() if name not in shaping}),
        seed=int.from_bytes(seed),
        outline=outline,
        group=f"{uid}-",
        slots=definition.parallel,
    )


def collect(ledger: Ledger, trial: Trial, run: simulation_pb2.Run) -> State:
    """Stores the end of a pending trial's current run, and says what that was."""
    outcome = _outcome(ledger.definition, run)
    ledger.update_log(trial.id, run.log.replace("\0", ""))
    if outcome.state is State.LOST and trial.attempt < ATTEMPTS:
        retried = replace(trial, attempt=trial.attempt + 1)
        ledger.update([trial], [retried])
        ledger.record([("retried", retried, outcome.reason)])
        return outcome.state
    if run.details:
        ledger.update_details(trial.id, run.details)
    trials.end(ledger, [trial], [outcome])
    if outcome.state is State.LOST:
        campaigns.pause(ledger, f"trial {trial.id} was lost {ATTEMPTS} times: {outcome.reason}")
    return outcome.state


def _outcome(definition: Definition, run: simulation_pb2.Run) -> Outcome:
    state = ENDS[run.state]
    if state is not State.COMPLETED:
        return Outcome(state, reason=run.reason.replace("\0", "")[: limits.REASON_LENGTH])
    try:
        results = messages.read_results(definition, run.results, "results")
        sds = messages.read_sds(run.results, "results")
    except InvalidArgument as error:
        return Outcome(State.LOST, reason=f"the simulator's {error}")
    if all(value is None for value in results.values()):
        return Outcome(State.LOST, reason="the simulator gave no result")
    return Outcome(state, results, sds=sds)
