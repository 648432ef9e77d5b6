"""Reads the code's docstrings and fields, for the scripts that write the reference and the schema."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec


def definition(thing: Any) -> Any:
    """The syntax tree of a class or function. `__doc__` would not do: dataclasses invent one, and fields have none."""
    return ast.parse(inspect.cleandoc("\n" + inspect.getsource(thing))).body[0]


def docstring(thing: Any) -> str:
    return " ".join((ast.get_docstring(definition(thing)) or "").split())


def attributes(cls: type) -> dict[str, str]:
    """Each public attribute that the class annotates, with the docstring under it."""
    bases = [
        base for base in cls.__bases__ if base.__module__.startswith("vkbench.") and issubclass(base, msgspec.Struct)
    ]
    found = {name: text for base in bases for name, text in attributes(base).items()}
    for node, following in pairwise([*definition(cls).body, None]):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            is_documented = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            found[node.target.id] = " ".join(following.value.value.split()) if is_documented else ""
    return found


def leaves(info: Any) -> Iterator[Any]:
    """The types that a field's lists, dicts and unions come down to."""
    inner = [*getattr(info, "types", ()), *filter(None, (getattr(info, n, None) for n in ("item_type", "value_type")))]
    if not inner:
        yield info
    for each in inner:
        yield from leaves(each)
