"""The stated limits. docs/limits.md lists them for users."""

from leadline.errors import InvalidArgument

MESSAGE_BYTES = 64 * 2**20
FILE_MEGABYTES = 2  # of a campaign file
FILE_DEPTH = 20
FILE_TAG = 1_000  # characters of a YAML tag, and of the rest of the line after the `|` or `>` of a block
FILE_VALUES = 500_000  # in YAML, once aliases are expanded
TABLE_MEGABYTES = 64  # of a CSV file or a workbook
UNZIPPED_MEGABYTES = 256
TABLE_COLUMNS = 16_384  # as in a spreadsheet
TABLE_CELLS = 20_000_000
OUTLINE_MEGABYTES = 4
PARAMETERS = 1_000
RESULTS = 200
OBJECTIVES = 6
FAMILIES = 100
CHECKS = 100  # leaders to run again
ALTERNATIVES = 12  # in one offer
EXPERT_SECONDS = 1e9
CONSTRAINTS = 1_000
CONSTRAINTS_LENGTH = 100_000  # of all together
TERMS = 200_000  # in all constraints, or all equations, counting each step of working them out
EXPRESSION_LENGTH = 20_000
EXPRESSION_DEPTH = 50
EQUATIONS = 50
COMPARISONS = 100  # in all equations; 0 <= u <= 1 has two
UNKNOWNS = 20
CONSTANTS = 1_000
DERIVATIVE_ORDER = 4
DERIVATIVES = 50  # different ones of one result; the kernel's cost grows with their square
PHYSICS_RESULTS = 20
PHYSICS_TERMS = 400  # values and derivatives in all equations; an integral has 12 for each of its own
SOURCES = 100
SOURCES_BYTES = 128 * 2**20  # of one campaign's sources together, as stored
DESCRIPTORS = 5_000  # of one parameter
LEVELS = 10_000  # listed values or choices of one parameter
STEPS = 1e12  # of one parameter, from 0 to its larger bound
TRIALS = 50_000  # in one campaign
BATCH = 1_000  # suggestions in one call
PARALLEL = 1_000
PREDICTIONS = 10_000
OUTLINE_POINTS = 10_000
LABELS = 50  # on one trial
NAME_LENGTH = 100
TEXT_LENGTH = 1_000  # a choice, or a label's value
REASON_LENGTH = 2_000
REQUEST_ID_LENGTH = 200
MAGNITUDE = 1e100  # of any number, so that its square is finite


def at_most(count: int, limit: int, what: str, field: str) -> None:
    if count > limit:
        raise InvalidArgument(f"has {count:,} {what}; use at most {limit:,}", field=field)
