"""The columns of a plate and of an export."""

from collections.abc import Iterator, Sequence

from leadline.scalars import fold
from leadline.sheets.writer import Cell
from leadline.values import Trial
from leadline.vocabulary import Vocabulary

TRIAL, STATE, REASON = "trial", "state", "reason"
FAMILY = "family"  # only in a campaign that has families
LABEL = "label:"  # followed by the label's name
ACTUAL, SD = "actual:", "sd:"  # followed by a parameter's name, and a result's
# Only an export has these. Its source, the campaign's uid, says whose trial ids it holds. NOTES are for reading.
SOURCE = "campaign_uid"
EXCLUDED = "excluded"  # "yes" or "yes: REASON". It goes with a trial into another campaign.
NOTES = ("origin", "create_time", "end_time")


def heading(column: str, vocabulary: Vocabulary) -> str:
    """One of Leadline's own columns gives way to a parameter or result of that name: state becomes _state."""
    taken = {fold(name) for name in vocabulary.names}
    while fold(column) in taken:
        column = f"_{column}"
    return column


def plate(vocabulary: Vocabulary, trials: Sequence[Trial]) -> Iterator[list[Cell]]:
    labels = sorted({name for trial in trials for name in trial.labels})
    own = [heading(column, vocabulary) for column in (TRIAL, STATE, REASON, *(LABEL + name for name in labels))]
    actual = [name for name in vocabulary.parameters if any(name in trial.actual for trial in trials)]
    sds = [name for name in vocabulary.results if any(name in trial.sds for trial in trials)]
    extras = [*(ACTUAL + name for name in actual), *(SD + name for name in sds)]
    family = [heading(FAMILY, vocabulary)] if vocabulary.families else []
    yield [own[0], *family, *vocabulary.names, *(heading(column, vocabulary) for column in extras), *own[1:]]
    for trial in trials:
        yield [
            trial.id,
            *(trial.family for _ in family),
            *(trial.parameters.get(name) for name in vocabulary.parameters),
            *(trial.results.get(name) for name in vocabulary.results),
            *map(trial.actual.get, actual),
            *map(trial.sds.get, sds),
            trial.state,
            trial.reason,
            *(trial.labels.get(name) for name in labels),
        ]


def export(vocabulary: Vocabulary, trials: Sequence[Trial], uid: str) -> Iterator[list[Cell]]:
    rows = plate(vocabulary, trials)
    excluded = [EXCLUDED] if any(trial.excluded for trial in trials) else []
    yield [*next(rows), *(heading(column, vocabulary) for column in (*excluded, *NOTES, SOURCE))]
    for row, trial in zip(rows, trials, strict=True):
        mark = f"yes: {trial.exclusion_reason}".removesuffix(": ") if trial.excluded else ""
        yield [*row, *(mark for _ in excluded), *(getattr(trial, note) for note in NOTES), uid]
