"""The tables. A change here needs a migration, and a test compares the two."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

REVISION = "0001"  # the newest migration

metadata = MetaData()


def _owner() -> Column[int]:
    return Column("campaign_id", ForeignKey("campaigns.id"), primary_key=True)


campaigns = Table(
    "campaigns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    Column("name", Text, unique=True),  # null once deleted, until its simulations are released
    Column("create_time", Text, nullable=False),
    Column("revision", Integer, nullable=False),  # of its spec
    Column("pause_reason", Text),  # null unless paused
    Column("suggested", Integer, nullable=False),  # how many suggestions were committed
    Column("exhausted", Boolean, nullable=False),  # whether the last suggestion found no more settings
    Column("concluded", Boolean, nullable=False),  # whether its loop has ended, checks and all, since its last trial
    Column("open_offer", Integer, nullable=False),  # its id; 0 if there is none
    Column("warm_starts", JSON, nullable=False),  # by family
    Column("chances", JSON, nullable=False),  # by family: of holding the optimum
    # Totals of the trials and events, so that no call has to count them.
    Column("counts", JSON, nullable=False),  # by state
    Column("spent", Integer, nullable=False),
    Column("last_event", BigInteger, nullable=False),
    Column("idle_at", BigInteger),  # closed loops only: the last event after which the loop had nothing to do
    sqlite_autoincrement=True,
)

# Apart from campaigns, whose rows change often: a spec may hold a table of megabytes.
specs = Table("specs", metadata, _owner(), Column("spec", LargeBinary, nullable=False))

# The results of the campaigns that one learns from, as they were when it first named them.
sources = Table(
    "sources",
    metadata,
    _owner(),
    Column("position", Integer, primary_key=True),
    Column("source", LargeBinary, nullable=False),  # a SourceTable
)

priors = Table(
    "priors",
    metadata,
    _owner(),
    Column("family", Text, primary_key=True),
    Column("digest", LargeBinary, nullable=False),  # of the training
    Column("stamp", Text),  # the prior's; both are null until it is trained
    Column("prior", LargeBinary),
    Column("training", LargeBinary, nullable=False),  # a MetaTrainRequest, with the mapped sources
)

trials = Table(
    "trials",
    metadata,
    _owner(),
    Column("id", Integer, primary_key=True),
    Column("state", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("family", Text, nullable=False),
    Column("check_of", Integer, nullable=False),  # 0 unless it is a check
    Column("invalid", Boolean, nullable=False),  # whether its shape could not be built
    Column("setting_hash", LargeBinary, nullable=False),
    Column("parameters", JSON, nullable=False),
    Column("results", JSON, nullable=False),
    Column("sds", JSON, nullable=False),
    Column("actual", JSON, nullable=False),
    Column("reason", Text, nullable=False),
    Column("exclusion", Text),  # the reason; null unless excluded
    Column("labelled", Boolean, nullable=False),  # whether it has rows in labels, which saves looking
    Column("attempt", Integer, nullable=False),
    Column("create_time", Text, nullable=False),
    Column("end_time", Text, nullable=False),
    Column("log", Text, nullable=False, server_default=""),
    Index("trials_by_state", "campaign_id", "state", "id"),
    Index("trials_by_setting", "campaign_id", "setting_hash"),
)

# The final line of a trial's simulation, compressed with zlib. Apart from trials, so that listing them never reads it.
details = Table(
    "details",
    metadata,
    _owner(),
    Column("trial_id", Integer, primary_key=True),
    Column("line", LargeBinary, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    _owner(),
    Column("trial_id", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

events = Table(
    "events",
    metadata,
    _owner(),
    Column("sequence", BigInteger, primary_key=True),
    Column("time", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("trial_id", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("results", JSON, nullable=False),
    Column("reason", Text, nullable=False),
    Column("sds", JSON, nullable=False),
    Column("actual", JSON, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("family", Text, nullable=False),
    Index("events_by_trial", "campaign_id", "trial_id", "sequence"),
)

offers = Table(
    "offers",
    metadata,
    _owner(),
    Column("id", Integer, primary_key=True),
    Column("offer", LargeBinary, nullable=False),  # the message
    Column("seen_event", BigInteger, nullable=False),  # the last that its options take account of
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("campaign", Text, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("response", LargeBinary),  # null once its campaign is deleted
)

# Which coordinator drives a closed loop, where several share the store. It only saves work.
leases = Table(
    "leases",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("until", Text, nullable=False),
    Column("waiting_for", Text, nullable=False),  # so that the others can show it
)

# The parts of a backup that is on its way in.
uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("time", Text, nullable=False),
    Column("part", LargeBinary, nullable=False),
)

OWNED = (specs, sources, priors, trials, details, labels, events, offers)  # by a campaign
