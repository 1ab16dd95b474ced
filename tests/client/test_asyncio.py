import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import leadline
from leadline import aio


@pytest.mark.parametrize(
    ("plain", "twin"), [(leadline.Client, aio.AsyncClient), (leadline.Campaign, aio.AsyncCampaign)]
)
def test_every_call_has_its_twin(plain, twin):
    assert {name for name in dir(plain) if not name.startswith("_")} <= set(dir(twin))


def test_many_calls_at_once_are_all_watched(server, spec):
    async def main():
        async with aio.connect(server.address) as client:
            campaign = await client.create(spec)
            trials = await campaign.suggest(40)
            reports = asyncio.gather(*(campaign.report(trial.id, {"yield": trial.id}) for trial in trials))
            seen = {}
            async for event in campaign.watch():
                if event.state == "completed":
                    seen[event.trial_id] = event.results["yield"]
                if len(seen) == 40:
                    break
            assert seen == {trial.id: trial.id for trial in await reports}
            with pytest.raises(leadline.NotFound):
                await campaign.trial(99)
            for endless in (campaign.wait(), anext(campaign.watch(10_000))):
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(endless, 0.1)
        with pytest.raises(leadline.Cancelled):
            await campaign.status()

    asyncio.run(main())
    for thread in threading.enumerate():
        if thread.name.startswith(("leadline-watch", "leadline-wait")):
            thread.join(10)
            assert not thread.is_alive()


def test_slow_calls_run_together_and_cancelling_hangs_up():
    arrived, hung_up = threading.Semaphore(0), threading.Semaphore(0)

    def stall(_, context):
        ended = threading.Event()
        context.add_callback(ended.set)
        arrived.release()
        if ended.wait(30):
            hung_up.release()
        return b""

    methods = {"ListCampaigns": grpc.unary_unary_rpc_method_handler(stall)}
    handler = grpc.method_handlers_generic_handler("leadline.v1.CoordinatorService", methods)
    stalling = grpc.server(ThreadPoolExecutor(50), [handler])
    port = stalling.add_insecure_port("127.0.0.1:0")
    stalling.start()

    async def main():
        async with aio.connect(f"127.0.0.1:{port}") as client:
            calls = asyncio.gather(*(client.campaigns() for _ in range(50)))
            assert await asyncio.to_thread(lambda: all(arrived.acquire(timeout=20) for _ in range(50)))
            calls.cancel()
            with pytest.raises(asyncio.CancelledError):
                await calls
            assert await asyncio.to_thread(lambda: all(hung_up.acquire(timeout=20) for _ in range(50)))

    try:
        asyncio.run(main())
    finally:
        stalling.stop(0)


def test_a_cancelled_write_takes_effect_once_when_sent_again(server, spec):
    async def main():
        async with aio.connect(server.address) as client:
            campaign = await client.create(spec)
            first = asyncio.create_task(campaign.suggest(3, request_id=campaign.uid))
            await asyncio.sleep(0.003)
            first.cancel()
            assert await campaign.suggest(3, request_id=campaign.uid) == await campaign.trials()

    asyncio.run(main())
