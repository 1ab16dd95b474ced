"""What a Job's pod says of its run: why it waits, why it was lost, or how its simulator ended."""

from dataclasses import dataclass

from leadline_services.simulation import losses
from leadline_services.simulation.jobs.api import Object
from leadline_services.simulation.jobs.manifest import CONTAINER

_NODE_LOST = ("DeletionByTaintManager", "DeletionByPodGC", "NodeLost")
_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_DELETED = "the run's pod was deleted"
_SIGNALLED = 128  # a shell reports a signal as this plus its number


@dataclass(frozen=True)
class Exit:
    """The simulator ended by itself."""

    status: int  # negative for a signal
    size: int  # of its final line, with the newline
    final_line: bytes  # empty if it is too long for a termination message


def condition(item: Object, kind: str, status: str = "True") -> Object:
    conditions = item.get("status", {}).get("conditions", ())
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, status)), {})


def has_started(pod: Object) -> bool:
    return bool(_state(pod).keys() & {"running", "terminated"})


def waiting(pod: Object | None, refusal: str) -> str:
    """`refusal` is why the Job last failed to create its pod."""
    if pod is None:
        cause = "the namespace's quota is full" if "exceeded quota" in refusal else "its pod was refused"
        return f"{cause}: {refusal}" if refusal else "its pod is being created"
    if has_started(pod):
        return ""
    if unscheduled := condition(pod, "PodScheduled", "False"):
        return f"its pod cannot be scheduled{_detail(unscheduled)}"
    helpers = [each.get("state", {}) for each in pod.get("status", {}).get("initContainerStatuses", ())]
    for wait in (state.get("waiting", {}) for state in (*helpers, _state(pod))):
        if wait.get("reason") in _NO_IMAGE:
            return f"its image cannot be pulled{_detail(wait)}"
        if wait.get("message"):
            return f"its container cannot start{_detail(wait)}"
    return "its pod is starting: pulling the image and mounting volumes"


def end(pod: Object, time_limit: str) -> Exit | str | None:
    """Text is why the run was lost, and None that it has not ended. `gone` is set on a pod that no longer exists."""
    status, ended = pod.get("status", {}), _state(pod).get("terminated", {})
    if ended.get("reason") == "OOMKilled":  # even if a wrapper outlived its solver, and blamed the design
        return "the run ran out of memory; raise the simulator's `resources` in the server's configuration"
    header, _, final_line = ended.get("message", "").partition("\n")
    match header.split():
        case ["ended", code, size] if code.isdecimal() and size.isdecimal():
            number = int(code)
            return Exit(_SIGNALLED - number if _SIGNALLED < number <= 192 else number, int(size), final_line.encode())
        case ["late", *_]:
            return losses.late(time_limit)
    disruption = condition(pod, "DisruptionTarget") or (status if status.get("reason") else {})
    deleted = pod.get("gone") or "deletionTimestamp" in pod["metadata"]
    node_lost = disruption.get("reason") in _NODE_LOST
    # A pod that is told to stop may still be writing its checkpoint. On a dead node it is not ready, and never stops.
    silent = deleted and (node_lost or not condition(pod, "Ready"))
    if not (ended or silent or pod.get("gone") or status.get("phase") in ("Failed", "Succeeded")):
        return None
    if node_lost:
        return f"the run's node was lost{_detail(disruption)}"
    if disruption:
        return f"the run's pod was evicted{_detail(status if status.get('message') else disruption)}"
    if deleted:
        return _DELETED
    if not ended:
        return "the run's pod failed before the simulator started; see its init containers"
    return f"the run's container stopped with exit status {ended.get('exitCode')}{_detail(ended)}"


def end_without_pod(job: Object) -> str | None:
    if condition(job, "Complete"):
        return f"{_DELETED} before its result was read"
    if failure := condition(job, "Failed") or condition(job, "FailureTarget"):
        return f"{_DELETED}, evicted or lost with its node{_detail(failure)}"
    return None


def _state(pod: Object) -> Object:
    containers = pod.get("status", {}).get("containerStatuses", ())
    return next((each.get("state", {}) for each in containers if each["name"] == CONTAINER), {})


def _detail(item: Object) -> str:
    return "".join(f": {item[key].strip()}" for key in ("reason", "message") if item.get(key))
