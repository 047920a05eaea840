"""Running the kernels as machine code, compiled by numba once and then loaded without it.

Importing numba and loading from its own cache takes half a second, which is longer than most walks. So a
kernel's object code is kept, and later runs hand it to llvmlite and call it through ctypes, which also
releases the GIL. For this a kernel takes only C-ordered arrays, and allocates and raises nothing.
"""

import ctypes
import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from reportgen.engine.way import Unsuited

SOURCES = Path(__file__).parent
INSTALLED_CACHE = SOURCES / "__pycache__"
# The bits of a mask.
LANE = 64
ENTRY = "reportgen_kernel"
DIGEST_BYTES = 32

_loading = threading.Lock()
_loaded: dict[Any, tuple[Any, llvm.ExecutionEngine]] = {}


def call(kernel: str, *arguments: Any) -> None:
    """Run "module.function" of this package, on arrays and named tuples of arrays."""
    arrays = list(_arrays(arguments))
    key = kernel, tuple((array.dtype.str, array.ndim) for array in arrays)
    # numba's convention: where to put the result and an exception, then each array's fields in turn.
    result = (ctypes.c_ssize_t * 2)()
    words = [ctypes.addressof(result), ctypes.addressof(result) + ctypes.sizeof(ctypes.c_ssize_t)]
    for array in arrays:
        words += [0, 0, array.size, array.itemsize, array.ctypes.data, *array.shape, *array.strides]
    with _loading:
        if key not in _loaded:
            _loaded[key] = _load(_object_code(kernel, key, arguments, len(words)), len(words))
    if _loaded[key][0](*words):
        raise RuntimeError(f"The kernel {kernel} failed.")


def cache_folders() -> list[Path]:
    """Beside the source, or for a read-only install in the user's cache. NUMBA_CACHE_DIR replaces both."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen) / "reportgen"]
    # Unlike Path.home(), this does not raise for a container's user who has no home.
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [folder for folder in (INSTALLED_CACHE, Path(home) / "reportgen") if folder.is_absolute()]


def _arrays(arguments: tuple[Any, ...]) -> Iterator[np.ndarray]:
    for argument in arguments:
        if isinstance(argument, tuple):
            yield from _arrays(argument)
        elif argument.flags.c_contiguous:
            yield argument
        else:
            raise ValueError("A kernel takes only C-ordered arrays.")


@cache
def _processor() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _machine() -> llvm.TargetMachine:
    triple, name, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=3, jit=True)


def _object_code(kernel: str, key: Any, arguments: tuple[Any, ...], words: int) -> bytes:
    """From the cache where it is whole, else compiled and stored where that is allowed."""
    fields = [getattr(argument, "_fields", None) for argument in arguments]
    sources = [path.read_bytes() for path in sorted(SOURCES.glob("*.py"))]
    identity = repr((key, fields, sources, _processor(), llvm.llvm_version_info))
    name = f"{kernel}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}.bin"
    for folder in cache_folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if hashlib.sha256(stored[DIGEST_BYTES:]).digest() == stored[:DIGEST_BYTES]:
                return stored[DIGEST_BYTES:]
    code = _compile(kernel, arguments, words)
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(hashlib.sha256(code).digest() + code)
            break
    return code


def _compile(kernel: str, arguments: tuple[Any, ...], words: int) -> bytes:
    import numba

    source, name = kernel.split(".")
    function = getattr(import_module(f"{__package__}.{source}"), name)
    signature = tuple(numba.typeof(argument) for argument in arguments)
    function.compile(signature)
    compiled = function.overloads[signature]
    module = llvm.parse_assembly(compiled.library.get_llvm_str())
    entry = module.get_function(compiled.fndesc.mangled_name)
    entry.name = ENTRY
    # Either would crash the process, where a refusal only costs time.
    symbols = [*module.functions, *module.global_variables]
    needs_numba = any(symbol.is_declaration and not symbol.name.startswith("llvm.") for symbol in symbols)
    if needs_numba or len(list(entry.arguments)) != words:
        raise Unsuited(f"numba {numba.__version__} compiles the walk in a form that cannot be loaded")
    return bytes(_machine().emit_object(module))


def _load(code: bytes, words: int) -> tuple[Any, llvm.ExecutionEngine]:
    """The function, and the engine that owns its memory."""
    machine = _machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_ssize_t] * words)
    return prototype(engine.get_function_address(ENTRY)), engine
