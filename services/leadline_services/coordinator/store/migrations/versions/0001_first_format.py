"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _owner() -> sa.Column[int]:
    return sa.Column("campaign_id", sa.Integer, sa.ForeignKey("campaigns.id"), primary_key=True)


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "campaigns",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("uid", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, unique=True),
        *_texts("create_time"),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("pause_reason", sa.Text),
        sa.Column("suggested", sa.Integer, nullable=False),
        sa.Column("exhausted", sa.Boolean, nullable=False),
        sa.Column("concluded", sa.Boolean, nullable=False),
        sa.Column("open_offer", sa.Integer, nullable=False),
        sa.Column("warm_starts", sa.JSON, nullable=False),
        sa.Column("chances", sa.JSON, nullable=False),
        sa.Column("counts", sa.JSON, nullable=False),
        sa.Column("spent", sa.Integer, nullable=False),
        sa.Column("last_event", sa.BigInteger, nullable=False),
        sa.Column("idle_at", sa.BigInteger),
        sqlite_autoincrement=True,
    )
    op.create_table("specs", _owner(), sa.Column("spec", sa.LargeBinary, nullable=False))
    op.create_table(
        "sources",
        _owner(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("source", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "priors",
        _owner(),
        sa.Column("family", sa.Text, primary_key=True),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("stamp", sa.Text),
        sa.Column("prior", sa.LargeBinary),
        sa.Column("training", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "trials",
        _owner(),
        sa.Column("id", sa.Integer, primary_key=True),
        *_texts("state", "origin", "family", "reason", "create_time", "end_time"),
        sa.Column("check_of", sa.Integer, nullable=False),
        sa.Column("invalid", sa.Boolean, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("setting_hash", sa.LargeBinary, nullable=False),
        sa.Column("parameters", sa.JSON, nullable=False),
        sa.Column("results", sa.JSON, nullable=False),
        sa.Column("sds", sa.JSON, nullable=False),
        sa.Column("actual", sa.JSON, nullable=False),
        sa.Column("exclusion", sa.Text),
        sa.Column("labelled", sa.Boolean, nullable=False),
        sa.Column("log", sa.Text, nullable=False, server_default=""),
    )
    op.create_index("trials_by_state", "trials", ["campaign_id", "state", "id"])
    op.create_index("trials_by_setting", "trials", ["campaign_id", "setting_hash"])
    op.create_table(
        "details",
        _owner(),
        sa.Column("trial_id", sa.Integer, primary_key=True),
        sa.Column("line", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "labels",
        _owner(),
        sa.Column("trial_id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        *_texts("value"),
    )
    op.create_table(
        "events",
        _owner(),
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        sa.Column("trial_id", sa.Integer, nullable=False),
        *_texts("time", "kind", "state", "reason", "family"),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("results", sa.JSON, nullable=False),
        sa.Column("sds", sa.JSON, nullable=False),
        sa.Column("actual", sa.JSON, nullable=False),
    )
    op.create_index("events_by_trial", "events", ["campaign_id", "trial_id", "sequence"])
    op.create_table(
        "offers",
        _owner(),
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("offer", sa.LargeBinary, nullable=False),
        sa.Column("seen_event", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "requests",
        sa.Column("id", sa.Text, primary_key=True),
        *_texts("campaign"),
        sa.Column("fingerprint", sa.LargeBinary, nullable=False),
        sa.Column("response", sa.LargeBinary),
    )
    op.create_table("leases", sa.Column("uid", sa.Text, primary_key=True), *_texts("holder", "until", "waiting_for"))
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        *_texts("time"),
        sa.Column("part", sa.LargeBinary, nullable=False),
    )
