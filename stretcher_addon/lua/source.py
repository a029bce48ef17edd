"""From a script's bytes to text that is safe to hand to the parser."""

import re
from dataclasses import dataclass

from .limits import MAX_CODE_CHARACTERS, MAX_NESTING, MAX_OPERATORS, SIMPLIFY, TOO_LONG, Refusal

_MENTION = re.compile("stretcher|SetRestingLength|SetWidthRatio")
_PIECE = re.compile(
    r"""(?P<long>(?:--)?\[(?P<level>=*+)\[)
      | (?P<comment>--[^\n]*|\A\#[^\n]*|\x1a\Z)
      | (?P<string>"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')
      | (?P<quote>["'])
      | (?P<word>\w+|[][(){}])""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_OPERATOR = re.compile(r"[-+*/%^]|\.\.")
_NEW_EXPRESSION = re.compile(r"[,;=]|\A\s+\Z")
_OPENERS = frozenset(("(", "[", "{", "function", "if", "do", "repeat"))
_CLOSERS = frozenset((")", "]", "}", "end", "until"))


@dataclass(frozen=True)
class Code:
    """A script without its comments, line for line, and the line where each word outside strings first stands."""

    text: str
    words: dict[str, int]


def mentions_component(text: str) -> bool:
    return _MENTION.search(text) is not None


def prepare(text: str) -> Code:
    """Drops comments, and refuses what would stall the parser before it starts."""
    kept: list[str] = []
    words: dict[str, int] = {}
    position = size = depth = operators = 0
    line = 1
    while piece := _PIECE.search(text, position):
        between = text[position : piece.start()]
        line += between.count("\n")
        operators = 0 if _NEW_EXPRESSION.search(between) else operators + len(_OPERATOR.findall(between))
        if operators > MAX_OPERATORS:
            raise Refusal(line, TOO_LONG)
        position = piece.end()
        if piece["long"]:
            position = _after_long_bracket(text, piece, line)
        token = text[piece.start() : position]
        newlines = token.count("\n")
        if piece["quote"]:
            raise Refusal(line, "has a string that is never closed. Add the missing quote.")
        if piece["comment"] or token.startswith("--"):
            token = " " + "\n" * newlines
        elif piece["string"]:
            token = _ESCAPE.sub(_strict_escape, token)
        elif piece["word"]:
            words.setdefault(token, line)
            depth = max(0, depth + (token in _OPENERS) - (token in _CLOSERS))
            if depth > MAX_NESTING:
                raise Refusal(line, f"nests blocks and brackets more than {MAX_NESTING} deep. {SIMPLIFY}")
        kept += between, token
        size += len(between) + len(token)
        _check_size(size, line)
        line += newlines
    _check_size(size + len(text) - position, line)
    return Code("".join(kept) + text[position:], words)


def _after_long_bracket(text: str, opening: re.Match[str], line: int) -> int:
    closing = f"]{opening['level']}]"
    end = text.find(closing, opening.end())
    if end < 0:
        raise Refusal(line, "has a long comment or string that is never closed. Add its closing brackets.")
    return end + len(closing)


def _strict_escape(escape: re.Match[str]) -> str:
    """The game's Lua 5.1 drops a backslash that means nothing, where luaparser's 5.4 would stop."""
    return escape[0] if escape[1] in "abfnrtv\\\"'\n0123456789" else escape[1]


def _check_size(size: int, line: int) -> None:
    if size > MAX_CODE_CHARACTERS:
        raise Refusal(line, f"has more than {MAX_CODE_CHARACTERS:,} characters of code. {SIMPLIFY}")
