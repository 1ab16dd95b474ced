"""A campaign as a whole: its spec, its status and its pauses."""

import math
import os
import time
from collections.abc import Mapping
from typing import Any

from leadline import messages, scalars
from leadline.connection import Connection
from leadline.errors import DeadlineExceeded, InvalidArgument
from leadline.v1 import campaign_pb2
from leadline.v1 import coordinator_pb2 as api
from leadline.values import Status
from leadline.vocabulary import Vocabulary

Named = Mapping[str, Any]  # parameters, results or labels, by name

_WAIT_POLL_SECONDS = 0.1


class Handle:
    def __init__(self, connection: Connection, campaign: campaign_pb2.Campaign) -> None:
        self._connection = connection
        self.name = campaign.spec.name
        self._take(campaign)

    def _take(self, campaign: campaign_pb2.Campaign) -> None:
        self.uid, self.revision = campaign.uid, campaign.revision
        self.spec = messages.read_document(campaign.spec)
        self._vocabulary = Vocabulary.of(self.spec)

    def __repr__(self) -> str:
        return f"Campaign({self.name!r})"

    def status(self) -> Status:
        """Also brings `spec` and `revision` up to date, if someone else has changed the campaign."""
        campaign = self._connection.call("GetCampaign", api.GetCampaignRequest(campaign=self.name)).campaign
        if (campaign.uid, campaign.revision) != (self.uid, self.revision):
            self._take(campaign)
        return messages.read_status(campaign)

    def update(
        self,
        /,
        spec: str | os.PathLike[str] | Named | campaign_pb2.CampaignSpec | None = None,
        *,
        revision: int = 0,
        request_id: str | None = None,
        **changes: Any,
    ) -> list[str]:
        """Changes the campaign, keeps its trials, and says what changed.

        Give a whole file or dict, or only the keys to replace: `update(budget=80)`. None clears a key, and
        `time_limit` is the simulator's. With a `revision`, it is refused if the campaign has moved on from that.
        """
        from leadline import specs

        if (spec is None) == (not changes):
            raise InvalidArgument("give either a whole campaign, or the keys to change, as in budget=80")
        message, mask = specs.changes(changes, self.spec) if changes else (specs.load(spec), ["*"])
        request = api.UpdateCampaignRequest(
            campaign=self.name, spec=message, update_mask=mask, revision=scalars.whole(revision, "revision")
        )
        response = self._connection.write("UpdateCampaign", request, request_id)
        self._take(response.campaign)
        return list(response.changes)

    def pause(self, reason: str = "", *, request_id: str | None = None) -> Status:
        """Stops new suggestions and simulations. Results are still taken."""
        request = api.PauseCampaignRequest(campaign=self.name, reason=scalars.text(reason, "reason"))
        return messages.read_status(self._connection.write("PauseCampaign", request, request_id).campaign)

    def resume(self, *, request_id: str | None = None) -> Status:
        request = api.ResumeCampaignRequest(campaign=self.name)
        return messages.read_status(self._connection.write("ResumeCampaign", request, request_id).campaign)

    def wait(self, timeout: float | None = None) -> Status:
        """Waits until a closed loop has finished or paused; the status says which."""
        timeout = math.inf if timeout is None else scalars.number(timeout, "timeout")
        give_up = time.monotonic() + timeout
        while (status := self.status()).state == "active":
            if time.monotonic() >= give_up:
                raise DeadlineExceeded(f"the campaign is still active after {timeout:g} s; wait again")
            time.sleep(_WAIT_POLL_SECONDS)
        return status
