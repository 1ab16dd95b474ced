"""The Job of one run."""

import hashlib
import json
import math
import sys
from importlib import resources
from typing import Any

from leadline.errors import InvalidArgument
from leadline_services.runtime.backends import ONE_THREAD
from leadline_services.simulation.config import Kubernetes
from leadline_services.simulation.executor import CHECKPOINT_VARIABLE, Program
from leadline_services.simulation.jobs.api import Object

CONTAINER = "simulator"
SELECTOR = "app.kubernetes.io/name=leadline-run"
GROUP = "leadline/campaign"  # a label: the run's id up to its first hyphen
RUN_ID, FINGERPRINT, TIME_LIMIT, LOST = (f"leadline/{key}" for key in ("run", "fingerprint", "time-limit", "lost"))

_SCRIPT = resources.files(__package__).joinpath("run.sh").read_text()
_LABELS = {"app.kubernetes.io/name": "leadline-run", "app.kubernetes.io/managed-by": "leadline"}
_USER = 65532
_LONGEST_NAME = 63  # a Job's name becomes a label of its pod
_PIECE_CHARACTERS = 30_000  # Linux takes 128 KiB in one argument
_INPUT_BYTES = 900_000  # etcd takes 1.5 MiB in one object


def name(run_id: str) -> str:
    plain = f"run-{run_id}"
    if len(plain) <= _LONGEST_NAME and not plain.endswith("-"):
        return plain
    return f"hash-{hashlib.sha256(run_id.encode()).hexdigest()[:40]}"


def job(cluster: Kubernetes, run_id: str, fingerprint: str, program: Program, time_limit: float) -> Object:
    labels = _LABELS | {GROUP: run_id.partition("-")[0]}
    pod = _merged(_merged(_pod(cluster, program), cluster.pod), program.needs.pod)
    container = {"name": CONTAINER, "command": _command(program, time_limit), "args": []}
    fixed = {"restartPolicy": "Never", "automountServiceAccountToken": False, "containers": [container]}
    pod = _merged(pod, {"metadata": {"labels": labels, "annotations": {RUN_ID: run_id}}, "spec": fixed})
    if chosen := cluster.resources.get(program.simulator, program.needs.resources):
        pod["spec"]["containers"][0]["resources"] = chosen  # whole, or a request could pass the default limit
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": name(run_id),
            "labels": labels,
            "annotations": {RUN_ID: run_id, FINGERPRINT: fingerprint, TIME_LIMIT: f"{time_limit:g}"},
        },
        # No activeDeadlineSeconds, on the Job or on the pod: both count the wait for a node or an image.
        "spec": {"backoffLimit": 0, "podReplacementPolicy": "Failed", "template": pod},
    }


def _pod(cluster: Kubernetes, program: Program) -> Object:
    needs = program.needs
    variables = ONE_THREAD | {"HOME": "/tmp", **needs.environment}
    volumes: list[Object] = [{"name": folder, "emptyDir": {}} for folder in ("tmp", "work")]
    mounts = [{"name": folder, "mountPath": f"/{folder}"} for folder in ("tmp", "work")]
    if needs.checkpoint:
        variables[CHECKPOINT_VARIABLE] = "/checkpoint"
        volumes.append({"name": "checkpoint", "persistentVolumeClaim": {"claimName": needs.claim}})
        mounts.append({"name": "checkpoint", "mountPath": "/checkpoint", "subPath": program.trial})
    container = {
        "name": CONTAINER,
        "image": needs.image or (cluster.solver_image if needs.solver else cluster.image),
        "imagePullPolicy": "IfNotPresent",
        "workingDir": "/work",
        "env": [{"name": key, "value": _literal(value)} for key, value in variables.items()],
        "resources": {"requests": {"cpu": needs.cpu, "memory": needs.memory}, "limits": {"memory": needs.memory}},
        "volumeMounts": mounts,
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    return {
        "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}},
        "spec": {
            "enableServiceLinks": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": _USER,
                "runAsGroup": _USER,
                "fsGroup": _USER,
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": volumes,
        },
    }


def _command(program: Program, time_limit: float) -> list[str]:
    text = program.text
    if (size := len(json.dumps(_literal(text)))) > _INPUT_BYTES:
        problem = f"the run's input has {size:,} bytes, and a Job takes {_INPUT_BYTES:,}"
        raise InvalidArgument(f"{problem}; use shorter settings or fewer points", field="simulator")
    pieces = [text[at : at + _PIECE_CHARACTERS] for at in range(0, len(text), _PIECE_CHARACTERS)]
    command = ["python3" if word == sys.executable else word for word in program.command]
    words = ["/bin/sh", "-c", _SCRIPT, "sh", str(math.ceil(time_limit)), str(len(pieces)), *pieces, *command]
    return list(map(_literal, words))


def _literal(text: str) -> str:
    """The kubelet expands $(NAME) in commands and variables, and reads $$ as $."""
    return text.replace("$", "$$")


def _merged(base: Any, patch: Any, key: str = "") -> Any:
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {name: _merged(base.get(name), value, name) for name, value in patch.items()}
    if isinstance(base, list) and isinstance(patch, list):
        if key == "tolerations":
            return base + patch
        if all(isinstance(item, dict) and "name" in item for item in base + patch):
            old, new = ({item["name"]: item for item in items} for items in (base, patch))
            # A volume has one source, so it is replaced whole.
            return list((old | new if key in ("volumes", "env") else _merged(old, new)).values())
    return patch
