"""Writes out `REPEAT(i, count) statement` in preprocessed GLSL, once for each value of `i`.

`[[unroll]]` is not always enough: NVIDIA's compiler leaves the arrays of deeply nested loops in memory.
"""

import ast
import operator
import re

MARK = "REPEAT"
_REPEAT = re.compile(rf"\b{MARK}\s*\(")
_BRACKET_OR_END = re.compile(r"[(){};]")
_HEADED = re.compile(rf"\s*(if|for|while|{MARK})\s*\(")
_ELSE = re.compile(r"\s*else\b")
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}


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


def _count(expression: ast.expr) -> int:
    match expression:
        case ast.Constant(int(value)):
            return value
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_count(left), _count(right))
        case ast.Call(ast.Name("min" | "max" as name), args):
            return (min if name == "min" else max)(map(_count, args))
    raise SyntaxError(f"a count is made of integers, + - * /, min and max, not {ast.unparse(expression)}")


def write_out(text: str) -> str:
    if (found := _REPEAT.search(text)) is None:
        return text
    start = _end_of(text, found.start(), ")")
    end = _statement_end(text, start)
    name, _, count = text[found.end() : start - 1].partition(",")
    times = _count(ast.parse(re.sub(r"(?<=\d)u", "", count).strip(), mode="eval").body)
    body = write_out(text[start:end])
    copies = "".join(f"{{ uint {name} = {k}u; {body} }}" for k in range(times))
    return f"{text[: found.start()]}{{{copies}}}{write_out(text[end:])}"
