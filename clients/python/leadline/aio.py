"""The client for asyncio. Each call is the plain client's, run on a thread, and hung up if its task is cancelled."""

import asyncio
import contextvars
import functools
from collections.abc import AsyncGenerator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, Self

from leadline import client, interruption
from leadline.client import Campaign, Client
from leadline.errors import Cancelled
from leadline.interruption import Interruption
from leadline.values import Event, Status

__all__ = ["AsyncCampaign", "AsyncClient", "connect", "local"]

_CALLS_AT_ONCE = 128  # more wait their turn; threads start only as they are needed


async def _run[R](threads: ThreadPoolExecutor, work: Callable[[], R], stop: Interruption | None = None) -> R:
    stop = stop or Interruption()
    context = contextvars.copy_context()
    context.run(interruption.current.set, stop)
    try:
        running = threads.submit(context.run, work)
    except RuntimeError:
        raise Cancelled("the client is closed; connect again") from None
    try:
        return await asyncio.wrap_future(running)
    except asyncio.CancelledError:
        stop.request()
        raise


def _awaitable[**P, R](
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: AsyncClient | AsyncCampaign, /, *args: Any, **kwargs: Any) -> R:
        if progress := kwargs.get("progress"):
            kwargs["progress"] = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, progress)
        return await _run(self._threads, lambda: method(self._plain, *args, **kwargs))

    return call


def _giving_campaign[**P](
    method: Callable[Concatenate[Any, P], Campaign],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, AsyncCampaign]]:
    @functools.wraps(method)
    async def call(self: AsyncClient, /, *args: Any, **kwargs: Any) -> AsyncCampaign:
        return AsyncCampaign(await _awaitable(method)(self, *args, **kwargs), self._threads)

    return call


class AsyncClient:
    """Made by `connect` or `local`, and used in an `async with` block. It has every call of `Client`."""

    def __init__(self, open_client: Callable[[], Client]) -> None:
        self._threads = ThreadPoolExecutor(_CALLS_AT_ONCE, "leadline")
        self._opening = self._threads.submit(open_client)

    @property
    def _plain(self) -> Client:
        return self._opening.result()

    async def __aenter__(self) -> Self:
        try:
            await _run(self._threads, self._opening.result)
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Calls in flight end with `Cancelled`. It finishes even if its own task is cancelled."""
        await asyncio.shield(asyncio.to_thread(self._close))

    def _close(self) -> None:
        if not self._opening.exception():
            self._plain.close()
        self._threads.shutdown(wait=False)

    create = _giving_campaign(Client.create)
    campaign = _giving_campaign(Client.campaign)
    campaigns = _awaitable(Client.campaigns)
    delete = _awaitable(Client.delete)
    backup = _awaitable(Client.backup)
    restore = _awaitable(Client.restore)
    fit = _awaitable(Client.fit)
    simulators = _awaitable(Client.simulators)
    simulate = _awaitable(Client.simulate)
    picture = _awaitable(Client.picture)
    shapes = _awaitable(Client.shapes)
    outline = _awaitable(Client.outline)


class AsyncCampaign:
    """Made by `AsyncClient.create` or `AsyncClient.campaign`. It has every call of `Campaign`."""

    def __init__(self, campaign: Campaign, threads: ThreadPoolExecutor) -> None:
        self._plain, self._threads = campaign, threads
        self.name = campaign.name

    def __repr__(self) -> str:
        return f"AsyncCampaign({self.name!r})"

    def _repr_html_(self) -> str:
        return self._plain._repr_html_()

    @property
    def uid(self) -> str:
        return self._plain.uid

    @property
    def revision(self) -> int:
        return self._plain.revision

    @property
    def spec(self) -> dict[str, Any]:
        return self._plain.spec

    # These two may last for days, so each has a thread of its own and keeps no other call waiting.

    async def watch(self, after: int = 0) -> AsyncGenerator[Event]:
        """The events above `after`, then each new one as it happens. None is missed or repeated after a break."""
        events, thread, stop = self._plain.watch(after), ThreadPoolExecutor(1, "leadline-watch"), Interruption()
        try:
            while True:
                yield await _run(thread, events.__next__, stop)
        finally:
            stop.request()
            thread.shutdown(wait=False)

    async def wait(self, timeout: float | None = None) -> Status:
        """Waits until a closed loop has finished or paused; the status says which."""
        thread = ThreadPoolExecutor(1, "leadline-wait")
        try:
            return await _run(thread, lambda: self._plain.wait(timeout))
        finally:
            thread.shutdown(wait=False)

    status = _awaitable(Campaign.status)
    update = _awaitable(Campaign.update)
    pause = _awaitable(Campaign.pause)
    resume = _awaitable(Campaign.resume)
    suggest = _awaitable(Campaign.suggest)
    add = _awaitable(Campaign.add)
    add_many = _awaitable(Campaign.add_many)
    repeat = _awaitable(Campaign.repeat)
    report = _awaitable(Campaign.report)
    fail = _awaitable(Campaign.fail)
    lose = _awaitable(Campaign.lose)
    abandon = _awaitable(Campaign.abandon)
    correct = _awaitable(Campaign.correct)
    report_many = _awaitable(Campaign.report_many)
    label = _awaitable(Campaign.label)
    exclude = _awaitable(Campaign.exclude)
    include = _awaitable(Campaign.include)
    alternatives = _awaitable(Campaign.alternatives)
    offer = _awaitable(Campaign.offer)
    offers = _awaitable(Campaign.offers)
    choose = _awaitable(Campaign.choose)
    trial = _awaitable(Campaign.trial)
    record = _awaitable(Campaign.record)
    details = _awaitable(Campaign.details)
    picture = _awaitable(Campaign.picture)
    outline = _awaitable(Campaign.outline)
    trials = _awaitable(Campaign.trials)
    events = _awaitable(Campaign.events)
    best = _awaitable(Campaign.best)
    pareto = _awaitable(Campaign.pareto)
    assess = _awaitable(Campaign.assess)
    findings = _awaitable(Campaign.findings)
    slices = _awaitable(Campaign.slices)
    predict = _awaitable(Campaign.predict)
    dataframe = _awaitable(Campaign.dataframe)
    plot_convergence = _awaitable(Campaign.plot_convergence)
    plot_pareto = _awaitable(Campaign.plot_pareto)
    plot_slices = _awaitable(Campaign.plot_slices)
    write_plate = _awaitable(Campaign.write_plate)
    export_csv = _awaitable(Campaign.export_csv)
    import_csv = _awaitable(Campaign.import_csv)


def _opener[**P](open_client: Callable[P, Client]) -> Callable[P, AsyncClient]:
    @functools.wraps(open_client, assigned=("__name__", "__qualname__", "__doc__"))
    def opener(*args: P.args, **kwargs: P.kwargs) -> AsyncClient:
        return AsyncClient(lambda: open_client(*args, **kwargs))

    return opener


connect = _opener(client.connect)
local = _opener(client.local)
