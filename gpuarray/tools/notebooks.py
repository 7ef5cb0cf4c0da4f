"""The IPython extension: `%load_ext gpuarray`."""

import ast
import contextlib
import copy
from typing import Any

from ..core.control import synchronize
from ..interop.loading import include, marking
from ..interop.marks import marked
from ..runtime.devices import opened_devices
from ..runtime.frames import hide_frames
from .profiler import profile

_loaded = contextlib.ExitStack()


def _finish_cell(shell: Any, result: Any) -> None:
    """Wait for the cell's work, so that its time and its errors are its own."""
    try:
        if not isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
            return synchronize()
    except (Exception, KeyboardInterrupt) as error:
        if result is not None and result.success:
            result.error_in_exec, shell.last_execution_succeeded = error, False
            hide_frames(error)
            shell.showtraceback((type(error), error, error.__traceback__), exception_only=True)
    # What is left is computed only if something asks for it. Otherwise every later cell would try again.
    for device in opened_devices():
        if device.tape is not None:
            device.tape.runner.postpone()


class _ComputeResults(ast.NodeTransformer):
    """A value that nothing holds is never computed, so each is given a name."""

    def visit_Module(self, module: ast.Module) -> ast.Module:
        for k, statement in enumerate(module.body):
            if isinstance(statement, ast.Expr):
                name = ast.Name(f"_gpu_result_{k}", ast.Store())
                module.body[k] = ast.copy_location(ast.Assign([name], statement.value), statement)
        module.body += ast.parse("__import__('gpuarray').synchronize()").body
        return ast.fix_missing_locations(module)


def _run_block(shell: Any, source: str) -> Any:
    """The value of its last statement, if that is an expression."""
    code = shell.transform_cell(source)
    # The magic's own line is the cell's first.
    filename = shell.compile.cache("\n" + code, shell.execution_count - 1)
    body = ast.parse("\n" + code, filename).body
    last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
    exec(shell.compile(ast.Module(body, []), filename, "exec"), shell.user_global_ns, shell.user_ns)
    if isinstance(last, ast.Expr):
        expression = shell.compile(ast.Expression(last.value), filename, "eval")
        return eval(expression, shell.user_global_ns, shell.user_ns)


def load(shell: Any) -> None:
    def gpu_profile(line: str, cell: str | None = None) -> Any:
        """Run a statement or a cell, and show what fused, what was copied and what ran on the host."""
        with profile(lambda name: (shell.compile.format_code_name(name) or [name.split("/")[-1]])[-1]) as p:
            result = _run_block(shell, line if cell is None else cell)
        print(p)
        return result

    def gpu_timeit(line: str, cell: str | None = None) -> Any:
        """As `%timeit`, with the same options, but each run computes its results and waits for them."""
        shell.ast_transformers.append(transformer := _ComputeResults())
        try:
            synchronize()
            return shell.find_line_magic("timeit")(line, cell)
        finally:
            shell.ast_transformers.remove(transformer)

    def gpu_include(line: str) -> None:
        """Treat these installed packages as the notebook's own. It must come before their import."""
        include(*line.split())

    def finish_cell(result: Any) -> None:
        _finish_cell(shell, result)

    for magic in (gpu_profile, gpu_timeit):
        magic._ipython_magic_no_var_expand = True  # type: ignore[attr-defined]
        shell.register_magic_function(magic, "line_cell")
    shell.register_magic_function(gpu_include, "line")
    shell.events.register("post_run_cell", finish_cell)
    _loaded.callback(shell.events.unregister, "post_run_cell", finish_cell)
    _loaded.enter_context(marking())
    _mark_cells(shell.compile)


def _mark_cells(compiler: Any) -> None:
    """Hooks are constants of the code, which a transformer of its tree could not put there."""

    class Marking(type(compiler)):  # type: ignore[misc]
        def __call__(self, source: Any, filename: str, mode: str, **options: Any) -> Any:
            code = super().__call__(source, filename, mode, **options)
            if not isinstance(source, ast.AST):
                return code
            return marked(copy.deepcopy(source), code, mode, self.flags)

    _loaded.callback(setattr, compiler, "__class__", type(compiler))
    compiler.__class__ = Marking


def unload() -> None:
    _loaded.close()
