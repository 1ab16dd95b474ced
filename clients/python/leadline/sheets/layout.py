"""The columns of a plate and of an export."""

from collections.abc import Iterator, Sequence

from leadline.scalars import fold
from leadline.sheets.writer import Cell
from leadline.values import Trial
from leadline.vocabulary import Vocabulary

TRIAL, STATE, REASON = "trial", "state", "reason"
LABEL = "label:"  # followed by the label's name
# Only an export has these. Its source, the campaign's uid, says whose trial ids it holds. The rest are for reading.
SOURCE = "campaign_uid"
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
    yield [own[0], *vocabulary.names, *own[1:]]
    for trial in trials:
        yield [
            trial.id,
            *(trial.parameters.get(name) for name in vocabulary.parameters),
            *(trial.results.get(name) for name in vocabulary.results),
            trial.state,
            trial.reason,
            *(trial.labels.get(name) for name in labels),
        ]


def export(vocabulary: Vocabulary, trials: Sequence[Trial], uid: str) -> Iterator[list[Cell]]:
    rows = plate(vocabulary, trials)
    yield [*next(rows), *(heading(column, vocabulary) for column in (*NOTES, SOURCE))]
    for row, trial in zip(rows, trials, strict=True):
        yield [*row, *(getattr(trial, note) for note in NOTES), uid]
