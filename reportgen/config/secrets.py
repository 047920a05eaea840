"""Keeping secrets out of what a run stores and says. A field of type `SecretStr` holds one."""

import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from pydantic import SecretStr

from reportgen.config.origin import Origin
from reportgen.errors import KeyPath

_SECRET_WORD = r"pass|pwd|secret|token|key|credential|webhook|odbc_connect"
URL_PASSWORD = re.compile(r"://[^:/@\s]*:(?P<secret>[^@]+)@")
_URL_OPTION = re.compile(rf"[?&;](?P<name>\w*(?:{_SECRET_WORD})\w*)=(?P<secret>[^&]+)", re.IGNORECASE)
_ONE_VARIABLE = re.compile(r"\$\{\w+\}")


def is_secret_variable(name: str) -> bool:
    """Whether a variable's name, or a password within its value, marks it as a secret wherever it is used."""
    named_so = name not in ("PWD", "OLDPWD") and re.search(_SECRET_WORD, name, re.IGNORECASE)
    return bool(named_so or URL_PASSWORD.search(os.environ.get(name, "")))


def guard_secrets(values: dict[str, Any], templates: dict[KeyPath, str], origin: Origin) -> None:
    """Record each secret among a config's `values`, and the `${NAME}` that is stored in its place."""
    for key, secret in _secret_fields(values, ()):
        written = templates.get(key, secret).strip()
        variable = "_".join(map(str, ("reportgen", *key))).upper()
        if key[0] == "data":
            # A database's host and name belong in the record; only its passwords are secret.
            parts = (*URL_PASSWORD.finditer(secret), *_URL_OPTION.finditer(secret))
            found = [part["secret"] for part in parts]
            origin.secrets.update(found, map(unquote, found))
            is_file = secret.startswith("sqlite") and not found
            prefix = variable.removesuffix("_URL")
            origin.stand_ins[key] = secret if is_file else _without_passwords(written, prefix)
        else:
            origin.secrets.add(secret)
            origin.stand_ins[key] = written if _ONE_VARIABLE.fullmatch(written) else f"${{{variable}}}"


def _secret_fields(values: Any, key: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(values, SecretStr):
        yield key, values.get_secret_value()
    elif isinstance(values, dict | list):
        for name, value in values.items() if isinstance(values, dict) else enumerate(values):
            yield from _secret_fields(value, (*key, name))


def _without_passwords(url: str, prefix: str) -> str:
    def replace(found: re.Match[str]) -> str:
        if _ONE_VARIABLE.fullmatch(found["secret"]):
            return found[0]
        name = found.groupdict().get("name", "password").upper()
        before, after = url[found.start() : found.start("secret")], url[found.end("secret") : found.end()]
        return f"{before}${{{prefix}_{name}}}{after}"

    url = URL_PASSWORD.sub(replace, url)
    return _URL_OPTION.sub(replace, url)
