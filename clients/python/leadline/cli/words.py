"""Arguments that several commands take, and the NAME=VALUE words among them."""

import contextlib
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any

from typer import Argument, Option

from leadline import scalars
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.vocabulary import Vocabulary

Many = list[str] | None  # of an option that may be repeated
CampaignName = Annotated[str, Argument(metavar="CAMPAIGN", help="The campaign's name.")]
TrialId = Annotated[int, Argument(metavar="TRIAL", help="The trial's id.")]
TrialIds = Annotated[list[int], Argument(metavar="TRIAL...", help="One trial's id, or several.")]
Values = Annotated[list[str] | None, Argument(metavar="NAME=VALUE...", help="Such as yield=63.2.")]
Labels = Annotated[list[str] | None, Option("--label", metavar="NAME=VALUE", help="A label; may be repeated.")]
Actual = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="What was really run; may be repeated.")]
Sds = Annotated[
    list[str] | None, Option("--sd", metavar="NAME=VALUE", help="A result's standard deviation; may be repeated.")
]
Family = Annotated[str, Option(metavar="NAME", help="The family, in a campaign that has several.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why.")]


def pairs(words: Iterable[str] | None, names: Collection[str] = ()) -> dict[str, str]:
    """A word is split at its first =, unless a later one ends one of `names`. Those match in any letter case."""
    read: dict[str, str] = {}
    for word in words or ():
        ends = [at for at, character in enumerate(word) if character == "="]
        splits = [(scalars.nearly(word[:at], names), word[at + 1 :]) for at in ends]
        if not splits:
            raise InvalidArgument(f"{quoted(word)} is not NAME=VALUE; write it so, with no spaces around the =")
        name, value = next((split for split in splits if split[0] in names), splits[0])
        if name in read:
            raise InvalidArgument(f"{quoted(name)} is given twice; remove one")
        read[name] = value
    return read


def number_or_text(word: str) -> float | str:
    with contextlib.suppress(ValueError):
        if "_" not in word:  # Python reads 1_0 as 10
            return float(word)
    return word


def values(words: Iterable[str] | None, vocabulary: Vocabulary, names: Collection[str], what: str) -> dict[str, object]:
    """Parameters or results, each of the kind that the campaign declares. An empty value is None."""
    read: dict[str, object] = {}
    for name, word in pairs(words, names).items():
        if name not in names:
            raise InvalidArgument(unknown(what, name, names))
        if name in vocabulary.choices:
            read[name] = scalars.nearly(word, vocabulary.choices[name])
        else:
            read[name] = scalars.number(number_or_text(word), name) if word else None
    return read


def parameters(words: Iterable[str] | None, spec: Mapping[str, Any]) -> dict[str, object]:
    vocabulary = Vocabulary.of(spec)
    return values(words, vocabulary, vocabulary.parameters, "parameter")


def results(words: Iterable[str] | None, spec: Mapping[str, Any]) -> dict[str, object]:
    vocabulary = Vocabulary.of(spec)
    return values(words, vocabulary, vocabulary.results, "result")
