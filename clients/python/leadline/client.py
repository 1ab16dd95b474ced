"""The client: a server's campaigns and simulators."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from leadline import messages, scalars
from leadline.campaign import Campaign
from leadline.connection import Connection
from leadline.credentials import Credentials
from leadline.defaults import FOLDER, PORT
from leadline.errors import FailedPrecondition
from leadline.locations import Address, DataFolder, Location
from leadline.v1 import campaign_pb2
from leadline.v1 import coordinator_pb2 as api
from leadline.values import Fit, Outline, Picture, Shape, Simulation, Simulator, Status

__all__ = ["Campaign", "Client", "connect", "local"]


def connect(
    address: str = f"localhost:{PORT}",
    *,
    timeout: float | None = None,
    token: str | None = None,
    ca: str | os.PathLike[str] | None = None,
) -> Client:
    """A client of the server at HOST:PORT. `timeout` bounds each call in seconds, with its retries.

    `token` is by default LEADLINE_TOKEN, or what the file LEADLINE_TOKEN_FILE holds. `ca` is the PEM file of the
    authority that signed the server's certificate, by default LEADLINE_TLS_CA.
    """
    return Client(Address(address, Credentials(token, ca)), timeout)


def local(
    folder: str | os.PathLike[str] = FOLDER,
    *,
    timeout: float | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Client:
    """A client of embedded services that keep their data in `folder`. Closed loops run while it is open.

    `config` is the file that declares your own simulators, by default LEADLINE_CONFIG.
    """
    import concurrent.futures.thread  # noqa: F401

    location = DataFolder(Path(folder).expanduser(), drive_loops=True, config=Path(config) if config else None)
    client = Client(location, timeout)
    # At exit, Python waits for thread pools before it runs `atexit`, so a stream that is still served would hang it.
    # These hooks run earlier, and in reverse order: this one before that of the pools, imported above.
    threading._register_atexit(client.close)  # type: ignore[attr-defined]
    return client


class Client:
    """Made by `connect` or `local`. Threads may share one. Close it, or use it in a `with` block."""

    def __init__(self, location: Location, timeout: float | None = None) -> None:
        self._connection = Connection(location, timeout)

    def __repr__(self) -> str:
        return f"Client({self._connection.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def create(
        self,
        spec: str | os.PathLike[str] | Mapping[str, Any] | campaign_pb2.CampaignSpec,
        *,
        request_id: str | None = None,
    ) -> Campaign:
        """Creates a campaign from a YAML or JSON file or a dict. An identical one that exists is returned."""
        from leadline import specs

        request = api.CreateCampaignRequest(spec=specs.load(spec))
        return Campaign(self._connection, self._connection.write("CreateCampaign", request, request_id).campaign)

    def campaign(self, name: str) -> Campaign:
        request = api.GetCampaignRequest(campaign=scalars.text(name, "campaign"))
        return Campaign(self._connection, self._connection.call("GetCampaign", request).campaign)

    def campaigns(self) -> list[Status]:
        """Where every campaign stands, oldest first."""
        pages = self._connection.pages("ListCampaigns", api.ListCampaignsRequest())
        return [messages.read_status(campaign) for page in pages for campaign in page.campaigns]

    def delete(self, name: str, *, request_id: str | None = None) -> None:
        """Deletes a campaign and all its trials, for good."""
        request = api.DeleteCampaignRequest(campaign=scalars.text(name, "campaign"))
        self._connection.write("DeleteCampaign", request, request_id)

    def backup(self, file: str | os.PathLike[str], *campaigns: str) -> None:
        """Writes the named campaigns, or else all, to a new file: whole, and as they stood at one moment."""
        from leadline import backups

        backups.write(self._connection, Path(file).expanduser(), campaigns)

    def restore(self, file: str | os.PathLike[str], *, request_id: str | None = None) -> list[str]:
        """Adds the campaigns of a backup, and gives their names. If one is taken, nothing changes."""
        from leadline import backups

        return backups.read(self._connection, Path(file).expanduser(), request_id)

    def fit(
        self,
        data: str | os.PathLike[str] | Mapping[str, Iterable[Any]],
        physics: Mapping[str, Any] | None = None,
        *,
        parameters: Iterable[str | Mapping[str, Any]] | None = None,
        results: str | Iterable[str] | None = None,
        at: str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, Iterable[Any]] | None = None,
        ranges: Mapping[str, tuple[float, float]] | None = None,
        spec: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        along: str | Iterable[str] = (),
        picture: str = "",
        decimal: str | None = None,
    ) -> Fit:
        """Fits a model to a CSV or to columns, and predicts `at` some settings or else on a grid. Nothing is stored.

        `spec` is a campaign file or a part of one. `parameters` and `results` replace its own, and `physics` adds to
        its own. What nothing declares is inferred, and `notes` say how. `picture` is "png" or "svg".
        """
        from leadline import fitting

        declared = fitting.declaration(spec, physics, parameters, results)
        request = fitting.request(declared, data, at, ranges, decimal)
        request.along.extend(scalars.text(name, "along") for name in scalars.each(along, "along"))
        request.picture_format = scalars.text(picture, "picture")
        return messages.read_fit(self._connection.call("FitTable", request))

    def simulators(self) -> list[Simulator]:
        listed = self._connection.call("ListSimulators", api.ListSimulatorsRequest())
        return [messages.read_simulator(simulator) for simulator in listed.simulators]

    def simulate(
        self,
        name: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        table: str | os.PathLike[str] | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        progress: Callable[[float], object] | None = None,
    ) -> Simulation:
        """Runs one simulation and waits for it, telling `progress` the share that is done. Nothing is stored."""
        from leadline import specs

        request = api.SimulateRequest(
            simulator=specs.simulator({"name": name, "settings": settings, "table": table, "time_limit": time_limit}),
            parameters=messages.write_values({} if parameters is None else parameters, {}, "parameters"),
            seed=scalars.whole(seed, "seed", 64),
        )
        if progress is not None:
            return messages.read_simulation(self._connection.simulate(request, progress))
        return messages.read_simulation(self._connection.call("Simulate", request))

    def picture(self, run: Simulation, *, format: str = "png", title: str = "") -> Picture:
        """The flow and the deposit at the end of a run, as "png" or "svg"."""
        if not run.details:
            raise FailedPrecondition("has no fields to draw; give one that `deposition` has completed", field="run")
        request = api.DrawPictureRequest(
            details=json.dumps(run.details, separators=(",", ":")),
            format=scalars.text(format, "format"),
            title=scalars.text(title, "title"),
        )
        return Picture(self._connection.call("DrawPicture", request).picture)

    def shapes(self) -> list[Shape]:
        listed = self._connection.call("ListShapeFamilies", api.ListShapeFamiliesRequest())
        return [Shape(**messages.read_document(shape)) for shape in listed.shapes]

    def outline(self, shape: str, parameters: Mapping[str, Any] | None = None, *, format: str = "") -> Outline:
        """A shape outside any campaign. A parameter that is left out takes the middle of its range."""
        request = api.GetOutlineRequest(
            shape=scalars.text(shape, "shape"),
            parameters=messages.write_values({} if parameters is None else parameters, {}, "parameters"),
            format=scalars.text(format, "format"),
        )
        return messages.read_outline(self._connection.call("GetOutline", request))
