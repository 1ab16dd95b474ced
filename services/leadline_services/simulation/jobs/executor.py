"""Runs as Jobs. A run's state is its Job and that Job's pod, so any replica answers for any run.

Lists are answered from watches. A question about one run goes to the API server, as this replica may be behind another.
"""

import contextlib
import threading
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from cachetools import TTLCache

from leadline import errors, limits
from leadline_services import deadline
from leadline_services.simulation import losses, outcome
from leadline_services.simulation.config import Kubernetes
from leadline_services.simulation.executor import Program, Status
from leadline_services.simulation.jobs import causes, manifest
from leadline_services.simulation.jobs.api import Api, Object, Watch, version
from leadline_services.simulation.outcome import Outcome
from leadline_services.simulation.transcript import FINAL_LINE_BYTES, Transcript

_FINAL_LINE_MARK = b"\nleadline-final-line:"  # as run.sh prints it
_LOG_LINES = 1_000  # the kubelet counts each 16 kB of a long line as one, and the final line is there twice
_RETRY_SECONDS = 5.0
_UNREADABLE_SECONDS = 600.0  # after which a result on a node that does not answer is given up
_REMEMBERED_SECONDS = 3_600


@dataclass
class _Run:
    job: Object
    outcome: Outcome | None = None
    packed_line: bytes = b""
    log: bytes = b""
    progress: float = 0.0
    log_is_whole: bool = False
    unreadable_since: float | None = None
    retry_at: float = 0.0

    @property
    def uid(self) -> str:
        return str(self.job["metadata"]["uid"])

    def note(self, key: str) -> str:
        return str(self.job["metadata"].get("annotations", {}).get(key, ""))


class JobExecutor:
    def __init__(self, cluster: Kubernetes) -> None:
        self._cluster, self._api = cluster, Api(cluster)
        self._changed = threading.Condition()  # guards the next five
        self._runs: dict[str, _Run] = {}
        self._ended: set[str] = set()  # the ids of runs whose Job or pod shows an end, judged or not
        # By their Job's uid. A deleted pod is kept as last seen, since nothing else says why it went.
        self._pods: dict[str, Object] = {}
        self._refusals: TTLCache[str, str] = TTLCache(limits.TRIALS, _REMEMBERED_SECONDS)
        # Of deleted Jobs, so that a slow answer revives none.
        self._deleted: TTLCache[str, bool] = TTLCache(limits.TRIALS, _REMEMBERED_SECONDS)
        ours = {"labelSelector": manifest.SELECTOR}
        refusals = {"fieldSelector": "reason=FailedCreate,involvedObject.kind=Job"}
        self._watches = [
            Watch(self._api, "jobs", ours, self._see_jobs, self._see_job),
            Watch(self._api, "pods", ours, self._see_pods, self._see_pod),
            Watch(self._api, "events", refusals, self._see_events, self._see_event),
        ]

    def check(self, programs: Iterable[Program]) -> None:
        """Raises if the API server finds a Job invalid. Any other trouble may pass, and shows when a run starts."""
        for program in programs:
            job = manifest.job(self._cluster, "check", "", program, 1)
            try:
                self._api.call("POST", "jobs", job, dryRun="All", fieldValidation="Strict")
            except errors.InvalidArgument as error:
                self.close()
                raise errors.InvalidArgument(f"the Job of {program.simulator!r} is invalid. {error}") from None
            except errors.Error:
                return

    def close(self) -> None:
        for watch in self._watches:
            watch.close()

    def start(self, run_id: str, fingerprint: str, program: Program, time_limit: float) -> Status:
        job = manifest.job(self._cluster, run_id, fingerprint, program, time_limit)
        try:
            run = self._see_job(self._api.call("POST", "jobs", job, fieldValidation="Strict"))
            status = self._status(run) if run else None
        except (errors.AlreadyExists, errors.ResourceExhausted) as refusal:  # a quota is checked before the name
            if (status := self.status(run_id)) is None and isinstance(refusal, errors.ResourceExhausted):
                raise
        except errors.NotFound as error:  # the namespace
            raise errors.FailedPrecondition(error.problem) from None
        if status is None:
            raise errors.Unavailable("the run was released while it was being started; try again")
        return status

    def status(self, run_id: str) -> Status | None:
        try:
            run = self._see_job(self._api.call("GET", f"jobs/{manifest.name(run_id)}"))
        except errors.NotFound:
            return None
        if run is None:
            return None
        if self._end(run) is None:
            self._refresh_pod(run)
        self._judge(run)
        if not run.log_is_whole:
            with contextlib.suppress(errors.Error):  # a result does not wait for its log
                self._read_log(run)
        return self._status(run)

    def unfinished(self, prefix: str) -> set[str]:
        with self._changed:
            return {run_id for run_id in self._runs if run_id.startswith(prefix)} - self._ended

    def log(self, run_id: str) -> bytes:
        run = self._runs.get(run_id)
        return run.log if run else b""

    def final_line(self, run_id: str) -> bytes:
        if (run := self._runs.get(run_id)) is None or not run.packed_line:
            raise errors.NotFound("the run has just been released", field="id")
        return zlib.decompress(run.packed_line)

    def statuses(self, prefix: str, wait: float) -> list[Status]:
        def worth_answering() -> bool:
            deadline.check()
            now = time.monotonic()
            return any(run_id.startswith(prefix) and self._runs[run_id].retry_at <= now for run_id in self._ended)

        deadline.on_end(self._wake)
        with self._changed:
            self._changed.wait_for(worth_answering, wait)
        for watch in self._watches[:2]:
            if not watch.connected.wait(_RETRY_SECONDS):
                raise errors.Unavailable(f"cannot watch the cluster: {watch.trouble}")
        group, hyphen, _ = prefix.partition("-")
        if hyphen and group.isalnum() and group.isascii() and not self._matching(prefix):
            # A caller takes "none" to mean that nothing is left to release, so make sure.
            for job in self._api.listing("jobs", labelSelector=f"{manifest.SELECTOR},{manifest.GROUP}={group[:63]}")[0]:
                self._see_job(job)
        runs = self._matching(prefix)
        for run in runs:
            if run.note(manifest.RUN_ID) in self._ended and run.retry_at <= time.monotonic():
                deadline.check()
                with contextlib.suppress(errors.Unavailable):  # one silent node must not hold up the other runs
                    self._judge(run)
        return list(map(self._status, runs))

    def cancel(self, run_id: str) -> Status | None:
        status = self.status(run_id)
        if status is not None and status.outcome is None and (run := self._runs.get(run_id)):
            self._record_loss(run, losses.CANCELLED)
            return self._status(run)
        return status

    def release(self, run_id: str) -> None:
        run = self._runs.get(run_id)
        with contextlib.suppress(errors.NotFound):
            # Without a policy, the API server leaves a Job's pods behind.
            self._api.call("DELETE", f"jobs/{manifest.name(run_id)}", propagationPolicy="Background")
        if run is not None:
            self._see_job(run.job, deleted=True)

    # Judging

    def _status(self, run: _Run) -> Status:
        with self._changed:
            waiting = "" if run.outcome else causes.waiting(self._pods.get(run.uid), self._refusals.get(run.uid, ""))
        progress = 1.0 if run.outcome and run.outcome.results else run.progress
        return Status(run.note(manifest.RUN_ID), run.note(manifest.FINGERPRINT), progress, run.outcome, _short(waiting))

    def _end(self, run: _Run) -> causes.Exit | str | None:
        pod = self._pods.get(run.uid)
        return run.note(manifest.LOST) or (causes.end(pod, run.note(manifest.TIME_LIMIT)) if pod else None)

    def _judge(self, run: _Run) -> None:
        """Sets the run's outcome if it has ended. Raises Unavailable if that cannot be told yet."""
        if run.outcome is not None:
            return
        try:
            if self._end(run) is None and causes.end_without_pod(run.job):
                self._refresh_pod(run)  # the two watches keep no order between them
            end = self._end(run) or (None if run.uid in self._pods else causes.end_without_pod(run.job))
            if isinstance(end, causes.Exit):
                end = self._take_result(run, end)
            if end:
                self._record_loss(run, end)
        finally:
            undecided = run.outcome is None and run.note(manifest.RUN_ID) in self._ended
            run.retry_at = time.monotonic() + _RETRY_SECONDS if undecided else 0.0

    def _take_result(self, run: _Run, end: causes.Exit) -> str | None:
        """Returns why the result is lost, if it is."""
        line = end.final_line
        if end.size > FINAL_LINE_BYTES + 1:
            return losses.TOO_LARGE
        if len(line) != end.size:
            try:
                line = self._read_log(run)
            except errors.NotFound:
                return "the run's pod was deleted before its result was read"
            except errors.Error as error:
                run.unreadable_since = run.unreadable_since or time.monotonic()
                if time.monotonic() - run.unreadable_since < _UNREADABLE_SECONDS:
                    raise errors.Unavailable(f"the run's result cannot be read yet. {error}") from None
                return f"the run's result could not be read from its node. {error}"
            if len(line) != end.size:
                return "the run's result is missing from its pod's log, or damaged"
        run.packed_line = zlib.compress(line, 1)
        run.outcome = outcome.judge(end.status, line.removesuffix(b"\n"))
        return None

    def _record_loss(self, run: _Run, reason: str) -> None:
        """In the Job, which outlasts its pod, so that other replicas tell the same. Suspending it stops a live pod."""
        if not run.note(manifest.LOST):
            patch: Object = {"metadata": {"uid": run.uid, "annotations": {manifest.LOST: _short(reason)}}}
            if self._end(run) is None:
                patch["spec"] = {"suspend": True}
            with contextlib.suppress(errors.NotFound, errors.AlreadyExists):  # released meanwhile
                self._see_job(self._api.call("PATCH", f"jobs/{run.job['metadata']['name']}", patch))
        run.outcome = outcome.lost(_short(reason))

    def _read_log(self, run: _Run) -> bytes:
        """Returns the final line, if the log has it."""
        pod = self._pods.get(run.uid)
        if pod is None or not causes.has_started(pod):
            return b""
        text = self._api.log(pod["metadata"]["name"], manifest.CONTAINER, _LOG_LINES)
        before, mark, after = text.rpartition(_FINAL_LINE_MARK)
        transcript = Transcript()
        transcript.add_output(before if mark else text)
        transcript.close()
        run.log, run.progress, run.log_is_whole = transcript.log, max(run.progress, transcript.progress), bool(mark)
        return b"".join(after.partition(b"\n")[:2]) if mark else b""

    def _refresh_pod(self, run: _Run) -> None:
        pods, listed_at = self._api.listing("pods", labelSelector=f"batch.kubernetes.io/controller-uid={run.uid}")
        self._see_pods(pods, listed_at, of_job=run.uid)

    # What this replica knows of the cluster

    def _matching(self, prefix: str) -> list[_Run]:
        with self._changed:
            return [self._runs[run_id] for run_id in sorted(self._runs) if run_id.startswith(prefix)]

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _see_jobs(self, jobs: list[Object], listed_at: int) -> None:
        listed = {job["metadata"]["uid"] for job in jobs}
        with self._changed:
            for run in list(self._runs.values()):
                if run.uid not in listed and version(run.job) <= listed_at:
                    self._see_job(run.job, deleted=True)
            for job in jobs:
                self._see_job(job)

    def _see_job(self, job: Object, deleted: bool = False) -> _Run | None:
        seen = _Run(_slim(job))
        run_id = seen.note(manifest.RUN_ID)
        with self._changed:
            run = self._runs.get(run_id)
            if deleted:
                self._deleted[seen.uid] = True
                self._pods.pop(seen.uid, None)
                if run is not None and run.uid == seen.uid:
                    del self._runs[run_id]
                    self._ended.discard(run_id)
            if not run_id or seen.uid in self._deleted:
                return None
            if run is None or version(job) > version(run.job):
                run = seen if run is None or run.uid != seen.uid else run
                run.job, self._runs[run_id] = seen.job, run
                self._review(run_id)
            return run

    def _see_pods(self, pods: list[Object], listed_at: int, of_job: str | None = None) -> None:
        listed = {pod["metadata"]["uid"] for pod in pods}
        with self._changed:
            for uid in [of_job] if of_job else list(self._pods):
                if (pod := self._pods.get(uid)) and pod["metadata"]["uid"] not in listed and version(pod) <= listed_at:
                    self._see_pod(pod, deleted=True)
            for pod in pods:
                self._see_pod(pod)

    def _see_pod(self, pod: Object, deleted: bool = False) -> None:
        owner = next(iter(pod["metadata"].get("ownerReferences", ())), None)
        with self._changed:
            if owner is None or owner["uid"] in self._deleted:
                return
            known = self._pods.get(owner["uid"])
            if known and (known["metadata"]["uid"] != pod["metadata"]["uid"] or version(pod) < version(known)):
                return
            self._pods[owner["uid"]] = _slim(pod) | {"gone": deleted or bool(known and known["gone"])}
            self._review(pod["metadata"].get("annotations", {}).get(manifest.RUN_ID, ""))

    def _see_events(self, events: list[Object], listed_at: int) -> None:
        for event in sorted(events, key=version):
            self._see_event(event)

    def _see_event(self, event: Object, deleted: bool = False) -> None:
        if not deleted:
            with self._changed:
                self._refusals[event["involvedObject"].get("uid", "")] = event.get("message", "")

    def _review(self, run_id: str) -> None:
        run = self._runs.get(run_id)
        if run is not None and (run.outcome or self._end(run) or causes.end_without_pod(run.job)):
            run.retry_at = 0.0
            self._ended.add(run_id)
            self._changed.notify_all()
        else:
            self._ended.discard(run_id)


def _slim(item: Object) -> Object:
    """Without the spec, which holds the run's whole input."""
    metadata = {key: value for key, value in item["metadata"].items() if key != "managedFields"}
    return {"metadata": metadata, "status": item.get("status", {})}


def _short(reason: str) -> str:
    return outcome.printable(reason[: limits.REASON_LENGTH])
