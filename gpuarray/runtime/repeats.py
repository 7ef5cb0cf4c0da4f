"""Writes out `REPEAT(i, count) statement` in preprocessed GLSL, once for each value of `i`.

`[[unroll]]` is not always enough: NVIDIA's compiler leaves the arrays of deeply nested loops in memory.
"""

import re

MARK = "REPEAT"
_REPEAT = re.compile(rf"\b{MARK}\s*\(")
_BRACKET_OR_END = re.compile(r"[(){};]")
_HEADED = re.compile(rf"\s*(if|for|while|{MARK})\s*\(")
_ELSE = re.compile(r"\s*else\b")


def _end_of(text: str, start: int, ends: str) -> int:
    """Past the first of these characters that leaves no bracket open."""
    depth = 0
    for found in _BRACKET_OR_END.finditer(text, start):
        depth += (found[0] in "({") - (found[0] in ")}")
        if depth == 0 and found[0] in ends:
            return found.end()
    raise SyntaxError("a statement does not end")


def _statement_end(text: str, start: int) -> int:
    if (head := _HEADED.match(text, start)) is None:
        return _end_of(text, start, ";}")
    end = _statement_end(text, _end_of(text, start, ")"))
    other = _ELSE.match(text, end) if head[1] == "if" else None
    return _statement_end(text, other.end()) if other else end


def write_out(text: str) -> str:
    """A count is made of unsigned literals, arithmetic, `min` and `max`."""
    if (found := _REPEAT.search(text)) is None:
        return text
    start = _end_of(text, found.start(), ")")
    end = _statement_end(text, start)
    name, _, count = text[found.end() : start - 1].partition(",")
    count = re.sub(r"(?<=\d)u", "", count).replace("/", "//").strip()
    body = write_out(text[start:end])
    copies = "".join(f"{{ uint {name} = {k}u; {body} }}" for k in range(eval(count)))
    return f"{text[: found.start()]}{{{copies}}}{write_out(text[end:])}"
