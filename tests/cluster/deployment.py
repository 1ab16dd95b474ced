"""Deploys k8s/site to a cluster as docs/deploy.md does, and looks into it."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

import leadline
from tests.support.servers import LEADLINE, free_port

K8S = Path(__file__).parents[2] / "k8s"
HOME, RUNS = "leadline", "leadline-runs"
SERVICES = ("coordinator", "surrogate", "candidate", "geometry", "simulation")
SMALL = {"requests": {"cpu": "20m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}}


def until(look, seconds=180):
    give_up = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < give_up, f"waited {seconds} s in vain"
        time.sleep(0.5)
    return seen


@contextmanager
def editing(path):
    document = YAML().load(path)
    yield document
    YAML().dump(document, path)


class Deployment:
    def __init__(self, kubeconfig, folder):
        self._kubectl = ["kubectl", f"--kubeconfig={kubeconfig}", f"--cache-dir={folder}/cache"]
        self.folder = folder
        self.site = shutil.copytree(K8S, folder / "k8s", ignore=shutil.ignore_patterns("secrets")) / "site"
        self.secrets = self.site / "secrets"

    def kubectl(self, *arguments, namespace=HOME, given=None):
        command = [*self._kubectl, *(["--namespace", namespace] if namespace else []), *arguments]
        done = subprocess.run(command, input=given and json.dumps(given), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "PodSecurity" not in done.stderr
        return done.stdout

    def get(self, kind, *arguments, namespace=HOME):
        return json.loads(self.kubectl("get", kind, *arguments, "--output=json", namespace=namespace))["items"]

    def create(self, version, kind, name, spec, namespace=None):
        made = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}
        self.kubectl("create", "--filename=-", namespace=namespace, given=made)

    def pods(self, service):
        pods = self.get("pods", f"--selector=app.kubernetes.io/component={service}")
        return [pod["metadata"]["name"] for pod in pods]

    def running_simulations(self):
        pods = self.get("pods", "--field-selector=status.phase=Running", namespace=RUNS)
        return [pod["metadata"]["name"] for pod in pods]

    def samples(self, pod, metric):
        text = self.kubectl("get", "--raw", f"/api/v1/namespaces/{HOME}/pods/{pod}:7412/proxy/metrics")
        return [
            each for family in text_string_to_metric_families(text) for each in family.samples if each.name == metric
        ]

    def prepare(self, images, simulators):
        names = [f"--name=leadline-{name}" for name in (*SERVICES, "postgres", "coordinator.leadline.svc")]
        subprocess.run([LEADLINE, "secrets", self.secrets, *names], check=True, capture_output=True)
        with editing(self.site / "config.yaml") as config:
            config["simulators"] = simulators
            config["kubernetes"].update(image=images.format("simulation"), solver_image=images.format("solver"))
            config["kubernetes"]["resources"] = dict.fromkeys(("deposition", "coiled-reactor", "park-ramirez"), SMALL)
        with editing(self.site / "kustomization.yaml") as site:
            known = {part: f"leadline-{part}" for part in ("coordinator", "models", "simulation")}
            site["images"] = [
                dict(zip(("name", "newName", "newTag"), (name, *images.format(part).rsplit(":", 1)), strict=True))
                for part, name in (known | {"postgres": "docker.io/library/postgres"}).items()
            ]
            # So that everything fits on two cores.
            less = [
                {"op": "replace", "path": "/spec/template/spec/containers/0/resources/requests/cpu", "value": "50m"}
            ]
            site["patches"] = [{"target": {"kind": "Deployment|StatefulSet"}, "patch": json.dumps(less)}]

    @contextmanager
    def applied(self):
        taken = self.kubectl("get", "namespaces", HOME, RUNS, "--ignore-not-found", "--output=name")
        assert not taken, f"this test would delete what is there; give it a cluster without {taken.split()}"
        try:
            if not self.get("storageclasses"):
                self._lend_a_folder()
            self.kubectl("apply", "--kustomize", self.site, namespace=None)
            self.settle()
            yield
        finally:
            (self.folder / "pods.log").write_text(self.kubectl("describe", "pods") + self.logs())
            self.kubectl("delete", "namespaces", HOME, RUNS, "--ignore-not-found")
            self.kubectl("delete", "persistentvolume", "leadline-test", "--ignore-not-found")

    def _lend_a_folder(self):
        """As the database's volume. The node must be this machine."""
        (folder := self.folder / "volume").mkdir()
        folder.chmod(0o777)
        spec = {"capacity": {"storage": "20Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": str(folder)}}
        self.create("v1", "PersistentVolume", "leadline-test", spec)

    def settle(self):
        self.kubectl("rollout", "status", "statefulset,deployment", "--timeout=180s")

    def logs(self):
        every = "--selector=app.kubernetes.io/name=leadline"
        return self.kubectl("logs", every, "--prefix", "--tail=-1", "--ignore-errors")

    @contextmanager
    def forwarded(self):
        """A local address of the coordinators. A forward ends with its pod, so it is made again and again."""
        port, done = free_port(), threading.Event()
        command = [*self._kubectl, "--namespace", HOME, "port-forward", "service/leadline-coordinator", f"{port}:7410"]

        def forward():
            while not done.is_set():
                with subprocess.Popen(command, stdout=log, stderr=log) as process:
                    while not done.wait(0.5) and process.poll() is None:
                        pass
                    process.terminate()

        with (self.folder / "forward.log").open("w") as log:
            (thread := threading.Thread(target=forward)).start()
            try:
                until(lambda: "Forwarding" in Path(log.name).read_text())
                yield f"localhost:{port}"
            finally:
                done.set()
                thread.join()

    def connect(self, address, token):
        token = (self.secrets / token).read_text().strip()
        return leadline.connect(address, token=token, ca=self.secrets / "ca.crt", timeout=180)
