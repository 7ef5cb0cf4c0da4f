"""The linker's rules, on small libraries of its own, and the edits made to SPIR-V."""

import dataclasses
import shutil
import subprocess
from array import array

import pytest
from support.exact import DTYPES, exact_loops

from gpuarray.runtime.compiler import linker
from gpuarray.runtime.compiler.glslang import compile_glsl
from gpuarray.runtime.compiler.probe import FLAGS
from gpuarray.runtime.compiler.shaders import library
from gpuarray.runtime.compiler.spirv import make_strict
from gpuarray.runtime.devices import get_device

pytestmark = pytest.mark.one_backend

EXECUTION_MODE, CAPABILITY, DECORATE, NO_CONTRACTION = 16, 17, 71, 42
FLOAT64, INT64 = 10, 11
ARITHMETIC = (127, 129, 131, 133, 136)
KERNEL = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float x; double y; };
float inner(float a) { return -a * a + a / 3.0; }
void main() { x = inner(x) - x; y *= y; }
"""


@pytest.fixture
def build(tmp_path, monkeypatch):
    def build(source, **flags):
        for name, text in (("lib/all.glsl", source), ("templates/header.glsl", "")):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(linker, "GLSL", tmp_path)
        monkeypatch.setattr(linker, "read", linker.read.__wrapped__)
        return linker.Library(flags)

    return build


def test_only_what_is_named_is_linked_and_each_before_its_users(build):
    source = "int top() {\n    return low() + STEP;  // not unused\n}\n#define STEP low()\n"
    linked = build(source + "int low() { return 1; }\nint unused() { return 2; }").link("top() + top()", 0)
    assert "unused" not in linked
    assert linked.count("int low()") == linked.count("int top()") == 1
    assert linked.index("int low()") < linked.index("#define STEP") < linked.index("int top()")


def test_every_kind_of_definition_is_named(build):
    source = "#define A(x) x\nconst int B[1] = {1};\nstruct C { int x; };\nshared uint D[4];\nC E(int x) {}"
    made = build(source)
    assert all(name in made for name in "ABCDE")
    assert "x" not in made


@pytest.mark.parametrize(("a", "b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_flags_choose_definitions(build, a, b):
    made = build("#if A && !B\nint x;\n#else\n#if A\nint y;\n#endif\nint z;\n#endif\nint w;", A=a, B=b)
    assert [name in made for name in "xyzw"] == [a and not b, a and b, not a or b, True]


def test_types_change_together_or_in_every_combination(build):
    made = build("#pragma types(T,U: a,b \\\n    c,d; V: e f)\nU f_T_V(T UT) {}\n#pragma types()\nint g_T;")
    assert all(name in made for name in ("f_a_e", "f_a_f", "f_c_e", "f_c_f", "g_T"))
    assert "d f_c_e(c UT) {}" in made.link("f_c_e", 0)


@pytest.mark.parametrize("order", [1, -1])
def test_the_most_specific_definition_holds(build, order):
    sections = [
        "#pragma types(T: a b c; U: x)\nint f_T = 1;",
        "#pragma types(T: b c)\nint f_T = 2;",
        "#pragma types(T: c)\n#if A\nint f_T = 3;\n#endif",
    ]
    linked = build("\n".join(sections[::order]), A=1).link("f_a f_b f_c", 0)
    assert linked.split("\n")[-4:-1] == ["int f_a = 1;", "int f_b = 2;", "int f_c = 3;"]


def test_equally_specific_definitions_clash_even_when_overridden(build):
    with pytest.raises(SyntaxError, match="defines f_a again"):
        build("int f_a;\n#pragma types(T: a)\nint f_T;\nint f_T;")


@pytest.mark.parametrize(("hardware", "literal"), [(1, "(-0.1LF)"), (0, "uvec2(0x9999999au, 0xbfb99999u)")])
def test_float64_constants(build, hardware, literal):
    assert build("", FLOAT64=hardware).link("constant_f64(-1e-1)", 0).endswith(literal)


def operands_of(spirv, *opcodes):
    words, at, found = array("I", spirv), 5, []
    while at < len(words):
        if words[at] & 0xFFFF in opcodes:
            found.append(tuple(words[at + 1 : at + (words[at] >> 16)]))
        at += words[at] >> 16
    assert at == len(words)
    return found


def strict(source, specials=(), subnormals=(), even=()):
    capabilities = dataclasses.replace(
        get_device().capabilities,
        preserves_specials=specials,
        preserves_subnormals=subnormals,
        rounds_to_even=even,
    )
    return make_strict(compile_glsl(source, (1, 3)), capabilities)


def test_no_operation_may_be_contracted():
    spirv = strict(KERNEL)
    marked = {target for target, kind, *_ in operands_of(spirv, DECORATE) if kind == NO_CONTRACTION}
    assert marked == {result for _, result, *_ in operands_of(spirv, *ARITHMETIC)}
    assert len(marked) == 6


def test_float_controls_are_set_for_widths_both_offered_and_used():
    def controls(spirv):
        modes = {mode[1:] for mode in operands_of(spirv, EXECUTION_MODE) if mode[1] > 4000}
        return modes, {number for (number,) in operands_of(spirv, CAPABILITY) if number > 4000}

    assert controls(strict(KERNEL)) == (set(), set())
    modes = {(4461, 32), (4461, 64), (4462, 64)}
    assert controls(strict(KERNEL, (16, 32, 64), (16,), (64,))) == (modes, {4466, 4467})


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="needs SPIRV-Tools")
def test_edited_spirv_is_valid():
    spirv = strict(KERNEL, (32, 64), (32,), (32, 64))
    subprocess.run(["spirv-val", "--target-env", "vulkan1.1", "-"], input=spirv, check=True)


@pytest.mark.parametrize("probed", [(), FLAGS], ids=["careless", "exact"])
@pytest.mark.parametrize("float64", [False, True])
@pytest.mark.parametrize("int64", [False, True])
def test_every_function_compiles_with_only_the_capabilities_given(float64, int64, probed):
    calls = [(function, inputs) for function, _, _, inputs in exact_loops()]
    calls += [(f"cast_{source}_{target}", [source]) for source in DTYPES for target in DTYPES]
    calls += [
        (f"{function}_{name}", [name] * 3) for function in ("fma", "product_error") for name in ("f32", "f64")
    ]
    body = "".join(f"{name} any_{name} = load_{name}(0, 0u);\n" for name in DTYPES)
    body += "".join(f"{function}(any_{', any_'.join(inputs)});\n" for function, inputs in calls)
    capabilities = dataclasses.replace(get_device().adapter.capabilities, float64=float64, int64=int64)
    source = library(capabilities, probed).link(f"layout(local_size_x = 1) in;\nvoid main() {{\n{body}}}", 1)
    declared = operands_of(compile_glsl(source, capabilities.spirv_version), CAPABILITY)
    assert ((FLOAT64,) in declared, (INT64,) in declared) == (float64, int64)
