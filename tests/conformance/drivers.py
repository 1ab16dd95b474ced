"""Each client behind one face: `driver("suggest", count=2)` gives plain JSON values, or raises Refused.

A driver in another language is a program. It reads a line {"step": ..., arguments} and writes a line {"answer": ...}
or, for an error, {"kind": its class, "field": ..., "message": ...}. Drivers assert nothing.
"""

import json
import ssl
import subprocess
import time
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

import leadline
from leadline import errors

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
PROGRAMS = {"typescript": ["node", BUILD / "typescript/driver.mjs"], "cpp": [BUILD / "cpp/conformance/driver"]}


class Refused(Exception):
    def __init__(self, kind, field, message):
        super().__init__(f"{kind}: {message}")
        self.kind, self.field, self.message = kind, field, message


@contextmanager
def driver_for(language, env=None):
    if language not in PROGRAMS:
        driver = {"python": Python, "http": Http}[language]()
        try:
            yield driver
        finally:
            driver.close()
        return
    assert PROGRAMS[language][-1].exists(), "run `make clients` first"
    pipe = subprocess.PIPE
    with subprocess.Popen(PROGRAMS[language], stdin=pipe, stdout=pipe, encoding="utf-8", env=env) as process:

        def ask(step, **arguments):
            print(json.dumps({"step": step, **arguments}), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
            if "kind" in reply:
                raise Refused(**reply)
            return reply["answer"]

        try:
            yield ask
        finally:
            process.kill()


class Python:
    client = None

    def __call__(self, step, **arguments):
        try:
            return getattr(self, step)(**arguments)
        except errors.Error as error:
            raise Refused(type(error).__name__, error.field, str(error)) from None

    def close(self):
        if self.client:
            self.client.close()

    def connect(self, address, **options):
        self.close()
        self.client = leadline.connect(address, **options)

    def create(self, spec):
        self.campaign = self.client.create(spec)
        return self.campaign.name

    def open(self, name):
        self.campaign = self.client.campaign(name)
        return self.campaign.name

    def suggest(self, count, **options):
        trials = self.campaign.suggest(count, **options)
        return {"trials": [self._plain(trial) for trial in trials], "shortfall": trials.shortfall}

    def report(self, id, results):
        return self._plain(self.campaign.report(id, results))

    def fail(self, id, reason):
        return self._plain(self.campaign.fail(id, reason))

    def alternatives(self, count):
        offer = self.campaign.alternatives(count)
        options = [
            {"parameters": option.parameters, "means": {name: each.mean for name, each in option.prediction.items()}}
            for option in offer.options
        ]
        return {"id": offer.id, "options": options}

    def choose(self, id, index):
        return self._plain(self.campaign.choose(id, index))

    def trials(self):
        return [self._plain(trial) for trial in self.campaign.trials()]

    def best(self):
        return self._plain(self.campaign.best())

    @staticmethod
    def _plain(trial):
        return {key: getattr(trial, key) for key in ("id", "state", "parameters", "results", "labels", "reason")}


class Http:
    """The standard library alone, retrying as the docs tell its users to."""

    def __call__(self, step, **arguments):
        return getattr(self, step)(**arguments)

    def close(self):
        pass

    def connect(self, address, token, ca):
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=ca))
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)
        self._url = f"https://{address}/v1/"
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def create(self, spec):
        self._name = self._post("CreateCampaign", {"spec": spec})["campaign"]["spec"]["name"]
        return self._name

    def open(self, name):
        self._name = self._post("GetCampaign", {"campaign": name})["campaign"]["spec"]["name"]
        return self._name

    def suggest(self, count, labels=None, request_id=None):
        answer = self._write("SuggestTrials", request_id, count=count, labels=_listed(labels or {}))
        trials = [self._plain(trial) for trial in answer.get("trials", [])]
        return {"trials": trials, "shortfall": answer.get("shortfall", "")}

    def report(self, id, results):
        return self._end(trialId=id, results=_listed(results))

    def fail(self, id, reason):
        return self._end(trialId=id, state="TRIAL_STATE_FAILED", reason=reason)

    def alternatives(self, count):
        offer = self._write("OfferAlternatives", count=count)["offer"]
        options = [
            {"parameters": _named(option["parameters"]), "means": _named(option["prediction"]["estimates"])}
            for option in offer["options"]
        ]
        return {"id": offer["id"], "options": options}

    def choose(self, id, index):
        return self._plain(self._write("ChooseAlternative", offerId=id, index=index)["trial"])

    def trials(self):
        return [self._plain(trial) for trial in self._post("ListTrials", {"campaign": self._name})["trials"]]

    def best(self):
        answer = self._post("GetBest", {"campaign": self._name})
        return self._plain(answer["leaders"][answer.get("recommended", 0)]["trial"])

    def _end(self, **report):
        return self._plain(self._write("ReportTrials", reports=[report])["trials"][0])

    def _write(self, method, request_id=None, **body):
        return self._post(method, {"campaign": self._name, "requestId": request_id or uuid.uuid4().hex, **body})

    def _post(self, method, body):
        request = urllib.request.Request(self._url + method, json.dumps(body).encode(), self._headers)
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                with self._opener.open(request, timeout=120) as response:
                    return json.load(response)
            except urllib.error.HTTPError as response:
                with response:
                    if response.code != 503:
                        error = json.load(response)["error"]
                        kind = error["status"].title().replace("_", "")
                        raise Refused(kind, error.get("field", ""), error["message"]) from None
            except OSError:
                pass
            time.sleep(0.1)
        raise Refused("Unavailable", "", f"no answer from {self._url}")

    @staticmethod
    def _plain(trial):
        state = trial["state"].removeprefix("TRIAL_STATE_").lower()
        named = {key: _named(trial.get(key, [])) for key in ("parameters", "results", "labels")}
        return {"id": trial["id"], "state": state, "reason": trial.get("reason", ""), **named}


def _listed(values):
    return [{"name": name, "value": value} for name, value in values.items()]


def _named(items):
    keys = ("number", "text", "value", "mean")
    return {item["name"]: next(item[key] for key in keys if key in item) for item in items}
