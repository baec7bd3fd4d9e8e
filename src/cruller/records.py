"""The part of `dataclasses` that the compiler uses, at a small part of its cost to the compiler's start.

`dataclasses` imports `inspect`, and compiles six methods for every class. Here a method is compiled at its first call.
Unlike there, `asdict` and `astuple` are shallow.
"""

from typing import TYPE_CHECKING

__all__ = ["asdict", "astuple", "dataclass", "field", "replace"]

if TYPE_CHECKING:
    from dataclasses import asdict, astuple, dataclass, field, replace
else:
    from collections.abc import Callable
    from typing import Any

    _REQUIRED = object()

    class _Factory:
        def __init__(self, make: Callable[[], Any]) -> None:
            self.make = make

    def field(*, default_factory: Callable[[], Any]) -> Any:
        return _Factory(default_factory)

    def dataclass(cls: type | None = None, *, frozen: bool = False, eq: bool = True, slots: bool = False) -> Any:
        if cls is None:
            return lambda cls: dataclass(cls, frozen=frozen, eq=eq, slots=slots)
        own = {name: vars(cls).get(name, _REQUIRED) for name in cls.__annotations__}
        if slots:
            kept = {name: each for name, each in vars(cls).items() if name not in (*own, "__dict__", "__weakref__")}
            cls = type(cls.__name__, cls.__bases__, {**kept, "__slots__": tuple(own)})
        cls._defaults = getattr(cls, "_defaults", {}) | own
        cls.__match_args__ = tuple(cls._defaults)
        methods = {"__init__": _on_first_call(cls, "__init__", _init_text), "__repr__": _repr}
        if eq:
            methods["__eq__"] = _on_first_call(cls, "__eq__", _eq_text)
            methods["__hash__"] = _on_first_call(cls, "__hash__", _hash_text) if frozen else None
        if frozen:
            methods["__setattr__"] = methods["__delattr__"] = _refuse_change
        for name, method in methods.items():
            if name not in vars(cls):
                setattr(cls, name, method)
        return cls

    def asdict(record: Any) -> dict[str, Any]:
        return {name: getattr(record, name) for name in record._defaults}

    def astuple(record: Any) -> tuple[Any, ...]:
        return tuple(asdict(record).values())

    def replace(record: Any, /, **changes: Any) -> Any:
        return type(record)(**asdict(record) | changes)

    def _repr(self: Any) -> str:
        return f"{type(self).__qualname__}({', '.join(f'{name}={each!r}' for name, each in asdict(self).items())})"

    def _refuse_change(self: Any, name: str, *_: Any) -> None:
        raise AttributeError(f"cannot assign to field {name!r}")

    def _on_first_call(cls: type, name: str, text_for: Callable[[type], str]) -> Callable[..., Any]:
        def compile_and_call(*arguments: Any, **keywords: Any) -> Any:
            names = {"_defaults": cls._defaults, "_set": object.__setattr__}
            exec(text_for(cls), names)
            method = names[name]
            method.__qualname__ = f"{cls.__qualname__}.{name}"
            setattr(cls, name, method)
            return method(*arguments, **keywords)

        return compile_and_call

    def _init_text(cls: type) -> str:
        parameters, lines = ["self"], []
        for name, default in cls._defaults.items():
            held = f"_defaults[{name!r}]"
            parameters.append(name if default is _REQUIRED else f"{name}={held}")
            value = f"{name}.make() if {name} is {held} else {name}" if isinstance(default, _Factory) else name
            is_frozen = cls.__setattr__ is _refuse_change
            lines.append(f"_set(self, {name!r}, {value})" if is_frozen else f"self.{name} = {value}")
        if hasattr(cls, "__post_init__"):
            lines.append("self.__post_init__()")
        return f"def __init__({', '.join(parameters)}): {'; '.join(lines) or 'pass'}"

    def _values_text(cls: type, record: str) -> str:
        return f"({''.join(f'{record}.{name},' for name in cls._defaults)})"

    def _eq_text(cls: type) -> str:
        same = f"{_values_text(cls, 'self')} == {_values_text(cls, 'other')}"
        return f"def __eq__(self, other): return {same} if other.__class__ is self.__class__ else NotImplemented"

    def _hash_text(cls: type) -> str:
        return f"def __hash__(self): return hash({_values_text(cls, 'self')})"
