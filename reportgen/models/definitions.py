"""Giving a pickle the classes and functions that its training script defined, without training again.

Such a pickle asks for them in `__main__`. Running the whole script would fit the model anew and might
overwrite its file, so only the statements that a wanted name depends on are run.
"""

import ast
import dis
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from reportgen.models.user_code import importable

# The methods by which a script fills a list, a set or a dict after it has named it.
_FILLING = {"add", "append", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update"}


@dataclass(frozen=True)
class _Statement:
    code: CodeType
    reads: set[str]
    # The names that it binds, or whose objects it alters. "*" may be any.
    writes: set[str]


@contextmanager
def as_main_module(script: Path | None) -> Iterator[None]:
    """Let the script's definitions stand in for `__main__` while a model is loaded."""
    if script is None:
        yield
        return
    tree = ast.parse(script.read_bytes(), script)
    futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    pending = [_compiled(node, futures, script) for node in _top_level(tree.body)]
    # A module that cannot be imported has its classes copied whole to other processes.
    home = ModuleType(f"_reportgen_{script.stem}")
    home.__file__ = str(script)

    def define(name: str) -> Any:
        if not name.startswith("__"):
            for statement in _needed(name, pending):
                pending.remove(statement)
                exec(statement.code, vars(home))
        if name not in vars(home):
            raise AttributeError(f"module '__main__' has no attribute '{name}'")
        return vars(home)[name]

    main, stand_in = sys.modules["__main__"], ModuleType("__main__")
    vars(stand_in)["__getattr__"] = define
    sys.modules.update({"__main__": stand_in, home.__name__: home})  # dataclasses look their module up
    try:
        with importable(script.parent):
            yield
    finally:
        sys.modules["__main__"] = main
        del sys.modules[home.__name__]


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """A script's statements, with those under `if __name__ == "__main__"`."""
    for node in body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            yield from node.body
        else:
            yield node


def _compiled(node: ast.stmt, futures: list[ast.ImportFrom], script: Path) -> _Statement:
    code = compile(ast.Module([*futures, node], []), script, "exec")
    writes = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        writes.add("*")
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        writes.update(filter(None, map(_altered, ast.walk(node))))
    return _Statement(code, set(_globals_read(code)), writes)


def _altered(node: ast.AST) -> str | None:
    """The name in `NAME[key] = …`, `NAME.field = …` or `NAME.append(…)`."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        node = node.value.func
        alters = isinstance(node, ast.Attribute) and node.attr in _FILLING
    else:
        alters = isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load)
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if alters and isinstance(node, ast.Name) else None


def _globals_read(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals_read(step.argval)


def _needed(name: str, statements: list[_Statement]) -> list[_Statement]:
    """The statements that write the name, or a name that those read, in the script's order."""
    names = {name, "*"}
    while True:
        needed = [statement for statement in statements if statement.writes & names]
        read = {name for statement in needed for name in statement.reads}
        if read <= names:
            return needed
        names |= read
