"""Offers, and a person's choice among their options."""

from leadline import messages, scalars
from leadline.campaign.handle import Handle, Named
from leadline.errors import InvalidArgument
from leadline.v1 import coordinator_pb2 as api
from leadline.values import Offer, Trial


class Offers(Handle):
    def alternatives(self, count: int | None = None, *, request_id: str | None = None) -> Offer:
        """A new offer, in place of any open one. Without a `count` it has the campaign's number of options, or 4."""
        request = api.OfferAlternativesRequest(campaign=self.name)
        if count is not None:
            request.count = scalars.whole(count, "count")
            if not request.count:  # on the wire, 0 means the default
                raise InvalidArgument("is 0; ask for 1 or more", field="count")
        return messages.read_offer(self._connection.write("OfferAlternatives", request, request_id).offer)

    def offer(self, offer_id: int) -> Offer:
        request = api.GetOfferRequest(campaign=self.name, offer_id=scalars.whole(offer_id, "offer_id"))
        return messages.read_offer(self._connection.call("GetOffer", request).offer)

    def offers(self, *, open_only: bool = False) -> list[Offer]:
        """In order of id. At most one is open."""
        request = api.ListOffersRequest(campaign=self.name, open_only=scalars.boolean(open_only, "open_only"))
        pages = self._connection.pages("ListOffers", request)
        return [messages.read_offer(offer) for page in pages for offer in page.offers]

    def choose(
        self,
        offer_id: int,
        index: int | None = None,
        *,
        parameters: Named | None = None,
        family: str = "",
        chooser: str = "",
        reason: str = "",
        labels: Named | None = None,
        request_id: str | None = None,
    ) -> Trial:
        """Makes a pending trial of the option at `index`, or of `parameters` of your own. An offer is chosen once."""
        request = api.ChooseAlternativeRequest(
            campaign=self.name,
            offer_id=scalars.whole(offer_id, "offer_id"),
            index=None if index is None else scalars.whole(index, "index"),
            parameters=messages.write_values(parameters, self._vocabulary.choices, "parameters"),
            family=scalars.text(family, "family"),
            chooser=scalars.text(chooser, "chooser"),
            reason=scalars.text(reason, "reason"),
            labels=messages.write_labels(labels),
        )
        return messages.read_trial(self._connection.write("ChooseAlternative", request, request_id).trial)
