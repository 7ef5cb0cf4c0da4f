"""Edits SPIR-V so that drivers keep to IEEE 754.

GLSL cannot say this itself: `precise` does not reach into called functions, and glslang keeps only the
last width given for each float control.
"""

from array import array

from ...backends.interface import Capabilities

_EXTENSION, _ENTRY_POINT, _EXECUTION_MODE, _CAPABILITY, _TYPE_FLOAT, _DECORATE = 10, 15, 16, 17, 22, 71
_NO_CONTRACTION = 42
# OpFNegate, OpFAdd, OpFSub, OpFMul, OpFDiv and OpVectorTimesScalar.
_ARITHMETIC = frozenset((127, 129, 131, 133, 136, 142))
_TYPES = range(19, 39)
_FLOAT_CONTROLS = array("I", b"SPV_KHR_float_controls\0\0")


def _instruction(opcode: int, *operands: int) -> list[int]:
    return [(len(operands) + 1) << 16 | opcode, *operands]


def make_strict(spirv: bytes, capabilities: Capabilities) -> bytes:
    words = array("I", spirv)
    decorations: list[int] = []
    widths = set()
    first: dict[int, int] = {}
    at = 5
    while at < len(words):
        opcode = words[at] & 0xFFFF
        if opcode in _ARITHMETIC:
            decorations += _instruction(_DECORATE, words[at + 2], _NO_CONTRACTION)
        elif opcode == _TYPE_FLOAT:
            widths.add(words[at + 2])
        if opcode not in first:
            first[opcode] = at
        at += words[at] >> 16

    declared: list[int] = []
    modes: list[int] = []
    for capability, mode, offered in (
        (4466, 4461, capabilities.preserves_specials),
        (4464, 4459, capabilities.preserves_subnormals),
        (4467, 4462, capabilities.rounds_to_even),
    ):
        if wanted := sorted(widths.intersection(offered)):
            declared += _instruction(_CAPABILITY, capability)
        for width in wanted:
            modes += _instruction(_EXECUTION_MODE, words[first[_ENTRY_POINT] + 2], mode, width)
    extension = _instruction(_EXTENSION, *_FLOAT_CONTROLS) if declared else []

    after_capabilities = min(start for opcode, start in first.items() if opcode != _CAPABILITY)
    first_type = min(start for opcode, start in first.items() if opcode in _TYPES)
    # From the back, so that the earlier positions stay true.
    for start, added in (
        (first_type, decorations),
        (first[_EXECUTION_MODE], modes),
        (after_capabilities, declared + extension),
    ):
        words[start:start] = array("I", added)
    return words.tobytes()
