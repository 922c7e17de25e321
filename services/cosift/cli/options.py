"""Command-line options made from parameter models."""

from collections.abc import Callable, Container
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from cosift.core.params import Params, option_name

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _metavar(name: str, kind: Any) -> str:
    if kind in (int, int | None, float):
        return "SIZE" if name == "memory" else "X" if kind is float else "N"
    clues = {"Path": "FILE", "Literal": "BINS", "allow_inf_nan": "LOW:HIGH", "float": "X"}
    return next((metavar for clue, metavar in clues.items() if clue in str(kind)), "NAME")


def _shown(name: str, default: Any) -> str:
    return (
        f"{default >> 30}G"
        if name == "memory"
        else " ".join(map(str, default))
        if isinstance(default, tuple)
        else default
    )


def _option(name: str, field: FieldInfo) -> Callable[[_Command], _Command]:
    """Values go to the model as text: it alone converts, checks and knows the defaults."""
    flag, kind, text = option_name(name), field.annotation, field.description or ""
    if kind is bool:
        return click.option(f"{flag}/--no-{flag[2:]}" if field.default else flag, is_flag=True, default=None, help=text)
    if field.default not in (None, ()):
        text += f"  [default: {_shown(name, field.default)}]"
    if get_origin(kind) is Literal:
        return click.option(flag, type=click.Choice(get_args(kind), case_sensitive=False), help=text)
    return click.option(flag, multiple=get_origin(kind) is tuple, metavar=_metavar(name, kind), help=text)


def options_from(model: type[Params], without: Container[str] = ()) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for name, field in reversed(model.model_fields.items()):
            if name not in without:
                command = _option(name, field)(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}
