"""Text to trees."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from leadline import limits
from leadline.errors import InvalidArgument, quoted
from leadline_services import checks

if TYPE_CHECKING:
    import lark

_GRAMMAR = r"""
?either: both | both ("or" both)+
?both: negation | negation ("and" negation)+
?negation: comparison | "not" negation -> denial
?comparison: sum | sum (COMPARATOR sum)+ | sum "in" members -> among | sum "not" "in" members -> outside
members: "[" sum ("," sum)* "]"
?sum: product | product ((PLUS | MINUS) product)+
?product: signed | signed ((TIMES | OVER) signed)+
?signed: power | MINUS signed | PLUS signed
?power: atom | atom _POWER signed
?atom: NUMBER | TEXT | NAME | QUOTED_NAME | NAME "(" either ("," either)* ")" -> call | "(" either ")"

COMPARATOR: "<=" | ">=" | "==" | "!=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
_POWER.2: "**" | "^"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
TEXT: /"([^"]|"")*"|'([^']|'')*'/
NAME: /[^\W\d]\w*/
QUOTED_NAME: /`([^`]|``)+`/
%ignore /\s+/
"""
# Each comparison, and the one that holds exactly when it does not.
COMPARISONS = {"<=": ">", ">": "<=", ">=": "<", "<": ">=", "==": "!=", "!=": "=="}
_HINTS = {
    "=": "compare with ==",
    "&": "write and",
    "|": "write or",
    "!": "write not",
    "≤": "write <=",
    "≥": "write >=",
    "≠": "write !=",
    **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "write -"),
    **dict.fromkeys("\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "write *"),
    **dict.fromkeys("“”\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}", "write straight quotes"),
    ",": "write decimals with a point",
    ")": "no bracket is open, or something is missing before it",
    **dict.fromkeys("'\"`", "close the quote, or put an operator before it"),
}


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Text:
    value: str


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Call:
    """A function or an operator. +, *, `and` and `or` take any number of arguments, so a long sum is not deep."""

    function: str
    arguments: tuple[Node, ...]
    depth: int = field(init=False, repr=False, compare=False)
    size: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        calls = [argument for argument in self.arguments if isinstance(argument, Call)]
        object.__setattr__(self, "depth", 1 + max((call.depth for call in calls), default=0))
        object.__setattr__(self, "size", len(self.arguments) + sum(call.size for call in calls))


Node = Number | Text | Name | Call


def parse(text: str, field: str) -> Node:
    import lark  # only campaigns that have expressions wait for it

    checks.text(text, field, limits.EXPRESSION_LENGTH)
    try:
        with checks.blaming(field):
            tree: Any = _parser().parse(text)
    except lark.UnexpectedInput as failure:
        raise InvalidArgument(_complaint(text, failure), field=field) from None
    return tree  # type: ignore[no-any-return]


def names(node: Node) -> set[str]:
    if isinstance(node, Call):
        return set().union(*map(names, node.arguments))
    return {node.name} if isinstance(node, Name) else set()


def names_used(texts: Iterable[str], field: str) -> list[set[str]]:
    """By each of a list of texts, before anything is known of the names."""
    used, terms = [], 0
    for at, text in enumerate(texts):
        tree = parse(text, f"{field}[{at}]")
        terms = counted(tree, terms, f"{field}[{at}]")
        used.append(names(tree))
    return used


def counted(node: Node, before: int, field: str) -> int:
    """Adds its terms to a count. A short text can make a large tree, so the work on a list of them is bounded."""
    terms = before + (node.size if isinstance(node, Call) else 1)
    limits.at_most(terms, limits.TERMS, "terms, with those before it", field)
    return terms


def operands(node: Node, function: str) -> list[Node]:
    """The terms of a sum, say, through any brackets. Anything else is its own only term."""
    if isinstance(node, Call) and node.function == function:
        return [operand for argument in node.arguments for operand in operands(argument, function)]
    return [node]


def _complaint(text: str, failure: lark.UnexpectedInput) -> str:
    token = getattr(failure, "token", None)
    if token is not None and token.type == "$END":
        return f"{quoted(text)} ends too soon; finish it, and close every bracket"
    position = failure.pos_in_stream or 0
    hint = _HINTS.get(text[position], "an operator may be missing, or a name may need backticks")
    return f"cannot read {quoted(text[position : position + 20])} at character {position + 1}; {hint}"


@cache
def _parser() -> lark.Lark:
    import lark

    return lark.Lark(_GRAMMAR, start="either", parser="lalr", lexer="basic", transformer=_Builder())


def _call(function: str, *arguments: Node) -> Call:
    call = Call(function, arguments)
    limits.at_most(call.depth, limits.EXPRESSION_DEPTH, "levels of nesting", "")
    limits.at_most(call.size, limits.EXPRESSION_LENGTH, "terms", "")  # a < b < c holds b twice
    return call


def _unquoted(token: str) -> str:
    return token[1:-1].replace(2 * token[0], token[0])


class _Builder:
    """The parser calls the method that is named after each rule or token, with what that matched."""

    def NUMBER(self, token: str) -> Node:
        return Number(checks.number(float(token), ""))

    def TEXT(self, token: str) -> Node:
        return Text(_unquoted(token))

    def NAME(self, token: str) -> Node:
        return Name(str(token))

    def QUOTED_NAME(self, token: str) -> Node:
        return Name(_unquoted(token))

    def either(self, parts: list[Node]) -> Node:
        return _call("or", *parts)

    def both(self, parts: list[Node]) -> Node:
        return _call("and", *parts)

    def denial(self, parts: list[Node]) -> Node:
        return _call("not", *parts)

    def comparison(self, parts: list[Any]) -> Node:
        links = [_call(str(sign), *sides) for sign, sides in zip(parts[1::2], pairwise(parts[::2]), strict=True)]
        return links[0] if len(links) == 1 else _call("and", *links)

    def members(self, parts: list[Node]) -> list[Node]:
        return parts

    def among(self, parts: list[Any]) -> Node:
        return _call("or", *(_call("==", parts[0], member) for member in parts[1]))

    def outside(self, parts: list[Any]) -> Node:
        return _call("not", self.among(parts))

    def sum(self, parts: list[Any]) -> Node:
        return _call("+", parts[0], *map(self.signed, zip(parts[1::2], parts[2::2], strict=True)))

    def product(self, parts: list[Any]) -> Node:
        factors = [parts[0]]
        for sign, factor in zip(parts[1::2], parts[2::2], strict=True):
            if sign == "*":
                factors.append(factor)
            else:
                factors = [_call("/", _call("*", *factors), factor)]
        return _call("*", *factors)

    def signed(self, parts: tuple[str, Node]) -> Node:
        sign, operand = parts
        return _call("-", operand) if sign == "-" else operand

    def power(self, parts: list[Node]) -> Node:
        return _call("^", *parts)

    def call(self, parts: list[Any]) -> Node:
        return _call(parts[0].name, *parts[1:])
