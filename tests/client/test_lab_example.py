import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

LAB = Path(__file__).parents[2] / "examples/lab"


def test_a_killed_scheduler_loses_nothing_and_counts_nothing_twice(server, client, name):
    text = (LAB / "campaign.yaml").read_text(encoding="utf-8").replace("name: plates", f"name: {name}")
    Path("quick.yaml").write_text(text + "strategy: random\nexact: true\n", encoding="utf-8")
    command = [sys.executable, LAB / "scheduler.py", "--server", server.address, "--campaign", "quick.yaml"]
    with subprocess.Popen([*command, "--seconds", "0.04"], stdout=subprocess.PIPE) as first:
        for _ in range(40):
            assert first.stdout.readline()
        first.kill()
    campaign = client.campaign(name)
    assert campaign.status().pending
    subprocess.run([*command, "--seconds", "0.01"], check=True, capture_output=True)

    runs = [
        (file.name.split(".")[0], well, run)
        for file in Path("instruments").rglob("*.json")
        for well, run in json.loads(file.read_text()).items()
    ]
    plates = Counter(plate for plate, _, _ in runs)
    assert plates == {"left-1": 24, "left-2": 24, "right-1": 24, "right-2": 24, "left-1-again": 1}
    trials = {(trial.labels["plate"], trial.labels["well"]): trial for trial in campaign.trials()}
    assert len(trials) == len(campaign.trials()) == 97
    for plate, well, run in runs:
        trial = trials[plate, well]
        assert (trial.parameters, trial.results or {"error": trial.reason}) == (run["setting"], run["reading"])
    assert campaign.trials("lost") == [trials["left-1", "B3"]]
    assert trials["left-1-again", "A1"].parameters == trials["left-1", "B3"].parameters
    assert {trial.reason for trial in campaign.trials("failed")} == {"precipitate"}
    ended = [event.trial_id for event in campaign.events() if event.state not in (None, "pending")]
    assert sorted(ended) == list(range(1, 98)) != ended
