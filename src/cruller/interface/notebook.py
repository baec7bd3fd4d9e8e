"""`%load_ext cruller`: the cell magics `%%cruller_check` and `%%cruller_profile`."""

import argparse
import ast
import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NoReturn

from cruller.interface.checking import check
from cruller.interface.options import add_check_arguments, check_options
from cruller.interface.profiling import profile


class _Parser(argparse.ArgumentParser):
    def __init__(self, magic: str) -> None:
        super().__init__(f"%%{magic}", add_help=False, allow_abbrev=False)
        self.add_argument("--to", metavar="NAME", help="also keep the result in this variable")

    def parse_line(self, line: str) -> argparse.Namespace:
        try:
            return self.parse_args(shlex.split(line))
        except ValueError as error:
            self.error(str(error))

    def error(self, message: str) -> NoReturn:
        from IPython.core.error import UsageError

        raise UsageError(f"{message}\n{self.format_usage().rstrip()}")


def load_ipython_extension(shell: Any) -> None:
    def cruller_check(line: str, cell: str) -> object:
        """Runs the cell as in `with cruller.check()`, and shows the report. It takes the options of `cruller check`."""
        add_check_arguments(parser := _Parser("cruller_check"))
        arguments = parser.parse_line(line)
        return _run_and_show(shell, cell, check(**check_options(arguments)), arguments.to)

    def cruller_profile(line: str, cell: str) -> object:
        """Runs the cell as in `with cruller.profile()`, and shows the profile."""
        return _run_and_show(shell, cell, profile(), _Parser("cruller_profile").parse_line(line).to)

    for magic in (cruller_check, cruller_profile):
        shell.register_magic_function(magic, "cell")


def _run_and_show(shell: Any, cell: str, block: AbstractContextManager[object], variable: str | None) -> object:
    """Gives the value of the cell's last expression. The result is also shown after an exception."""
    from IPython.display import display

    run, result = _compiled(shell, cell), None
    try:
        with block as result:
            return run()
    finally:
        if result is not None:
            shell.user_ns.update({variable: result} if variable else {})
            display(result)  # type: ignore[no-untyped-call]


def _compiled(shell: Any, cell: str) -> Callable[[], object]:
    # The magic has the first line, and the transformation drops the empty ones that follow it.
    text = "\n" * (1 + cell[: len(cell) - len(cell.lstrip())].count("\n")) + shell.transform_cell(cell)
    name = shell.compile.cache(text, len(shell.history_manager.input_hist_raw) - 1, raw_code=text)
    tree = shell.transform_ast(shell.compile.ast_parse(text, name))
    has_value = tree.body and isinstance(tree.body[-1], ast.Expr) and not text.rstrip().endswith(";")
    last = tree.body.pop().value if has_value else ast.parse("None", mode="eval").body
    statements, value = shell.compile(tree, name, "exec"), shell.compile(ast.Expression(last), name, "eval")

    def run() -> object:
        exec(statements, shell.user_global_ns, shell.user_ns)
        return eval(value, shell.user_global_ns, shell.user_ns)

    return run
