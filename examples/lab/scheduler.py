"""Keeps two instruments busy with plates of 24. Kill it at any moment, and run it again: it keeps no state."""

import argparse
import asyncio
from pathlib import Path

from instruments import Instrument

import leadline

WELLS = [f"{row}{column}" for row in "ABCD" for column in range(1, 7)]


async def keep_busy(campaign, instrument, plates):
    """After a restart, the same request ids give the same plates back, and so the loop finds its place."""
    for number in range(1, plates + 1):
        barcode = f"{instrument.name}-{number}"
        request_id = f"{campaign.uid}/{barcode}"
        trials = await campaign.suggest(len(WELLS), labels={"plate": barcode}, request_id=request_id)
        while trials:
            await run_plate(campaign, instrument, barcode, trials)
            lost = await campaign.trials("lost", {"plate": barcode})
            barcode += "-again"
            trials = [
                await campaign.repeat(trial.id, labels={"plate": barcode}, request_id=f"{campaign.uid}/redo/{trial.id}")
                for trial in lost
            ]


async def run_plate(campaign, instrument, barcode, trials):
    layout = dict(zip(WELLS, trials, strict=False))
    await asyncio.gather(*(campaign.label(trial.id, {"well": well}) for well, trial in layout.items()))
    if not instrument.has(barcode):
        instrument.start(barcode, {well: trial.parameters for well, trial in layout.items()})
    while pending := await campaign.trials("pending", {"plate": barcode}):
        readings = instrument.readings(barcode)
        for trial in pending:
            if reading := readings.get(well := trial.labels["well"]):
                await store(campaign, trial, reading)
                print(barcode, well, reading, flush=True)
        await asyncio.sleep(0.05)


async def store(campaign, trial, reading):
    request_id = f"{campaign.uid}/result/{trial.id}"
    match reading.get("error"):
        case None:
            await campaign.report(trial.id, reading, request_id=request_id)
        case "precipitate":  # the recipe's fault, which the model should learn
            await campaign.fail(trial.id, "precipitate", request_id=request_id)
        case mishap:
            await campaign.lose(trial.id, mishap, request_id=request_id)


async def main(options):
    async with leadline.aio.connect(options.server) as client:
        campaign = await client.create(options.campaign)
        folder = Path(options.instruments, campaign.uid)
        instruments = [Instrument("left", folder, options.seconds), Instrument("right", folder, 1.5 * options.seconds)]
        await asyncio.gather(*(keep_busy(campaign, instrument, options.plates) for instrument in instruments))
        print("best:", await campaign.best())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default="localhost:7410")
    parser.add_argument("--campaign", default=Path(__file__).with_name("campaign.yaml"))
    parser.add_argument("--instruments", default="instruments", help="the folder where they keep their runs")
    parser.add_argument("--plates", type=int, default=2, help="for each instrument")
    parser.add_argument("--seconds", type=float, default=0.5, help="for a well on the faster instrument")
    asyncio.run(main(parser.parse_args()))
