"""What a pass is, and how a list such as `a,b:option=value` names passes and their options."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Concatenate, Literal, get_args, get_origin

from cruller.frontend.errors import BuildError
from cruller.ir.values import Function, Module
from cruller.pass_results import Results

Reporter = Callable[[Results], object]

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS: dict[Any, str] = {bool: "true or false", int: "an integer", float: "a number", str: "text"}


class PassError(BuildError):
    """A pass could not be found, loaded or run. The text is ready to show."""


def _spelled(name: str) -> str:
    return name.replace("_", "-")


@dataclass(frozen=True)
class Option:
    keyword: str
    kind: Any  # one of _KINDS, or a Literal
    default: Any

    def __str__(self) -> str:
        choices = "|".join(map(str, get_args(self.kind)))
        default = "required" if self.default is inspect.Parameter.empty else f"default {self.default}"
        return f"{_spelled(self.keyword)}={choices or self.kind.__name__.upper()} ({default})"

    def read(self, text: str) -> Any:
        choices = _TRUTHS if self.kind is bool else {str(choice): choice for choice in get_args(self.kind)}
        try:
            return choices[text.lower() if self.kind is bool else text] if choices else self.kind(text)
        except (KeyError, ValueError):
            wanted = _KINDS.get(self.kind) or f"one of {', '.join(choices)}"
            raise PassError(f"error: the option '{_spelled(self.keyword)}' must be {wanted}, not '{text}'") from None


class Pass:
    """`code` takes a module or, with `per_function`, one function. Its other parameters are the options.

    A module pass of Cruller's own may give a new module in place of the one that it was given.
    """

    def __init__(self, code: Callable[..., Any], per_function: bool, name: str = "", summary: str = "") -> None:
        self.code, self.per_function = code, per_function
        self.name = name or _spelled(code.__name__)
        self.summary = summary or (inspect.getdoc(code) or "").partition("\n")[0]
        parameters = list(inspect.signature(code, eval_str=True).parameters.values())
        if not parameters:
            raise TypeError(f"the pass '{self.name}' must take the {'function' if per_function else 'module'}")
        if inspect.isgeneratorfunction(code) or inspect.iscoroutinefunction(code):
            raise TypeError(f"the pass '{self.name}' would never run: it must not yield, or be async")
        self.reporter: Reporter | None = None
        self.options = {_spelled(each.name): self._option(each) for each in parameters[1:]}

    def _option(self, parameter: inspect.Parameter) -> Option:
        kind = parameter.annotation
        if kind is parameter.empty:
            kind = str if parameter.default in (None, parameter.empty) else type(parameter.default)
        elif get_origin(kind) is not Literal:
            kind = next((each for each in get_args(kind) if each is not type(None)), kind)  # `int | None`
        if kind not in _KINDS and get_origin(kind) is not Literal:
            raise TypeError(f"the option '{parameter.name}' must be a bool, an int, a float, a str or a Literal")
        return Option(parameter.name, kind, parameter.default)

    def at_end(self, reporter: Reporter) -> Reporter:
        """Decorates the function that gets the counters and records when the program has ended."""
        try:
            inspect.signature(reporter).bind(Results())
        except TypeError:
            raise TypeError(f"what follows @{self.code.__name__}.at_end must take one argument, the results") from None
        self.reporter = reporter
        return reporter

    def __call__(self, subject: Module | Function, /, **options: Any) -> Any:
        """One pass can call another."""
        return self.code(subject, **options)


def function_pass(code: Callable[Concatenate[Function, ...], None]) -> Pass:
    """Makes a pass that is called for each function that has a body when the pass starts."""
    return Pass(code, per_function=True)


def module_pass(code: Callable[Concatenate[Module, ...], None]) -> Pass:
    """Makes a pass that is called once, with the whole program."""
    return Pass(code, per_function=False)


@dataclass(frozen=True)
class Step:
    definition: Pass
    options: Mapping[str, Any]


def find_pass(name: str, known: Mapping[str, Pass]) -> Pass:
    if found := known.get(_spelled(name)):
        return found
    similar = get_close_matches(name, known, 1)
    hint = f"did you mean '{similar[0]}'?" if similar else "`cruller opt --list` names them, and --load adds yours"
    raise PassError(f"error: there is no pass '{name}': {hint}")


def read_steps(text: str, known: Mapping[str, Pass]) -> list[Step]:
    return [_read_step(item.strip(), known) for item in text.split(",") if item.strip()]


def _read_step(text: str, known: Mapping[str, Pass]) -> Step:
    name, *settings = text.split(":")
    definition, values = find_pass(name, known), {}
    for setting in settings:
        key, has_value, value = setting.partition("=")
        option = definition.options.get(_spelled(key))
        if option is None:
            offered = ", ".join(map(str, definition.options.values())) or "none"
            raise PassError(f"error: the pass '{name}' has no option '{key}'; it has {offered}")
        if not has_value and option.kind is not bool:
            raise PassError(f"error: the option '{key}' needs a value: write {name}:{key}=VALUE")
        values[option.keyword] = option.read(value if has_value else "true")
    for key, option in definition.options.items():
        if option.default is inspect.Parameter.empty and option.keyword not in values:
            raise PassError(f"error: the pass '{name}' needs an option: write {name}:{key}=VALUE")
    return Step(definition, values)
