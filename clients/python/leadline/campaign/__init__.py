"""One campaign on a server. Each method builds a request, sends it and reads the answer."""

from leadline.campaign.notebook import Notebook
from leadline.campaign.offers import Offers
from leadline.campaign.spreadsheets import Spreadsheets


class Campaign(Spreadsheets, Offers, Notebook):
    """Made by `Client.create` or `Client.campaign`.

    Every write takes `request_id`. Sending the same write with the same id again has no second effect.
    """
