"""The choice between alternatives in the terminal."""

import json
import os
import pty
import subprocess
from pathlib import Path

from tests.support.calls import until
from tests.support.servers import LEADLINE


def test_an_offer_shows_profiles_and_takes_one_of_the_choosers_own(client, cli, spec, name):
    campaign = client.create(spec | {"parameters": [{"name": "feed", "stages": 3, "min": 0, "max": 2, "unit": "L/h"}]})
    campaign.add({"feed_1": 0, "feed_2": 1.2, "feed_3": 2}, {"yield": 3})
    shown = cli(f"alternatives {name}").stdout
    assert all(text in shown for text in ("offer 1", "feed (L/h)", "▁▁▁▁▅▅▅▅████", "best (trial 1)"))
    assert cli.json(f"alternatives {name}")["id"] == 1
    trial = cli.json(f"choose {name} 1 feed=1,0.5,0 --by Ada --reason 'starve it late'")
    assert list(trial["parameters"].values()) == [1, 0.5, 0]
    assert "'Ada' chose a setting of their own" in cli(f"choose {name} 1 0", status=1).stderr


def test_a_run_on_a_terminal_asks_before_each_trial(server, client, loop_spec, name):
    Path("c.json").write_text(json.dumps(loop_spec | {"budget": 1, "expert": {}}))
    ours, theirs = pty.openpty()
    command = [LEADLINE, "run", "c.json", "--server", server.address]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            screen = b""
            for awaited, typed in ((b"Type an option", b"9\n"), (b"give 0 to 3", b"2 # looks safe\n"), (b"best:", b"")):
                while awaited not in screen:
                    screen += os.read(ours, 4096)
                os.write(ours, typed)
            until(lambda: process.poll() is not None)
        finally:
            process.kill()
            os.close(ours)
    campaign = client.campaign(name)
    assert (process.returncode, campaign.offer(1).chosen_index, campaign.offer(1).reason) == (0, 2, "looks safe")
    assert [each["profile"] for each in campaign.spec["parameters"]] == ["feed", "feed"]
