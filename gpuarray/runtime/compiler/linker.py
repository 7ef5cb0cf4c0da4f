"""Completes a kernel with the definitions it uses from `glsl/lib`; docs/shaders.md has the rules."""

import functools
import itertools
import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parents[2]
# The wheel carries glsl/ inside the package; a checkout has it alongside.
GLSL = _PACKAGE / "glsl" if (_PACKAGE / "glsl").is_dir() else _PACKAGE.parent / "glsl"

_COMMENT = re.compile(r"[ \t]*//.*")
_IDENTIFIER = re.compile(r"\b[A-Za-z_]\w*")
# An item starts in the first column and runs until the next one does.
_ITEM = re.compile(r"^[#A-Za-z_].*(?:\n(?![#A-Za-z_]).*)*", re.MULTILINE)
_NAME = re.compile(
    r"#define (\w+)|struct (\w+)|layout\(buffer_reference.*?buffer (\w+)|layout.*\} (\w+);|.*?(\w+) ?[(\[=;]",
    re.DOTALL,
)
_VARIABLE = re.compile(r"(?<![A-Za-z0-9])[TUV](?![A-Za-z0-9])")
_CONSTANT = re.compile(r"\bconstant_f64\(([-+.\deE]+)\)")


class _Definition(NamedTuple):
    text: str
    types: dict[str, str]
    rank: int  # of the definitions of one name, the lowest holds


def instantiate(text: str, types: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda match: types.get(match[0], match[0]), text) if types else text


def _instances(pragma: str) -> list[dict[str, str]]:
    """Expand "T: f32 f64; U,V: c64,f32 c128,f64" to every combination of its clauses."""
    clauses = []
    for clause in filter(str.strip, pragma.split(";")):
        names, choices = clause.split(":")
        variables = names.strip().split(",")
        clauses.append([list(zip(variables, one.split(","), strict=True)) for one in choices.split()])
    return [dict(itertools.chain(*choice)) for choice in itertools.product(*clauses)]


@functools.cache
def read(name: str) -> str:
    """The text of a file under glsl/, without its comments."""
    return _COMMENT.sub("", (GLSL / name).read_text(encoding="utf-8"))


class Library:
    """The definitions of glsl/lib that hold under one set of feature flags."""

    def __init__(self, flags: Mapping[str, int]) -> None:
        self.flags = dict(flags)
        self._definitions: dict[str, _Definition] = {}
        self._resolved: dict[str, tuple[str, list[str]]] = {}
        seen: set[tuple[str, int]] = set()
        for path in sorted((GLSL / "lib").rglob("*.glsl")):
            for name, definition in self._parse(read(path.relative_to(GLSL).as_posix())):
                if (name, definition.rank) in seen:
                    raise SyntaxError(f"{path.name} defines {name} again")
                seen.add((name, definition.rank))
                if definition.rank <= self._definitions.get(name, definition).rank:
                    self._definitions[name] = definition

    def __contains__(self, name: str) -> bool:
        return name in self._definitions

    def _parse(self, source: str) -> Iterator[tuple[str, _Definition]]:
        conditions: list[bool] = []
        instances: list[dict[str, str]] = [{}]
        for item in map(str.rstrip, _ITEM.findall(source)):
            if item.startswith("#if "):
                terms = [term.strip() for term in item[4:].split("&&")]
                conditions.append(all(bool(self.flags[t.lstrip("!")]) != t.startswith("!") for t in terms))
            elif item == "#else":
                conditions[-1] = not conditions[-1]
            elif item == "#endif":
                conditions.pop()
            elif item.startswith("#pragma types("):
                instances = _instances(item[len("#pragma types(") : -1].replace("\\", " "))
            elif all(conditions):
                match = _NAME.match(item)
                if match is None:
                    raise SyntaxError(f"cannot tell what this defines: {item}")
                name = match[match.lastindex or 0]
                for types in instances:
                    rank = 2 * len(types) + (not conditions)
                    yield instantiate(name, types), _Definition(item, types, rank)

    def _constant(self, match: re.Match[str]) -> str:
        if self.flags["FLOAT64"]:
            return f"({float(match[1])!r}LF)"
        return "uvec2({:#x}u, {:#x}u)".format(*struct.unpack("<II", struct.pack("<d", float(match[1]))))

    def _resolve(self, text: str) -> tuple[str, list[str]]:
        text = _CONSTANT.sub(self._constant, text)
        return text, [word for word in dict.fromkeys(_IDENTIFIER.findall(text)) if word in self._definitions]

    def link(self, kernel: str, buffers: int) -> str:
        """A whole compute shader: the flags, the header, what the kernel uses, and the kernel."""
        seen: set[str] = set()
        parts = ["#version 450", f"#define BUFFER_COUNT {buffers}"]
        parts += [f"#define {flag} {int(value)}" for flag, value in self.flags.items()]
        parts.append(read("templates/header.glsl"))

        def include(text: str, needs: list[str]) -> None:
            for name in needs:
                if name not in seen:
                    seen.add(name)
                    if name not in self._resolved:
                        generic, types, _ = self._definitions[name]
                        self._resolved[name] = self._resolve(instantiate(generic, types))
                    include(*self._resolved[name])
            parts.append(text)

        include(*self._resolve("\n".join(f"DECLARE_BUFFER({k}, {k + 1})" for k in range(buffers))))
        include(*self._resolve(kernel))
        return "\n".join(parts)
