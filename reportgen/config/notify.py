"""The `notify` section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from reportgen.contract.section import Name, Section
from reportgen.contract.span import Span

Event = Literal["new_problem", "recovery", "failure", "crash", "verdict_change", "always"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _web_address(secret: SecretStr) -> SecretStr:
    # A value read from a file often ends in a newline.
    address = secret.get_secret_value().strip()
    if not re.fullmatch(r"https?://[^\s/@]+(/[!-~]*)?|\$\{.+", address):
        raise ValueError(
            "Give an http:// or https:// address, with no spaces and no user name before the host"
        )
    return SecretStr(address)


def _mail_address(address: str) -> str:
    if not re.fullmatch(r"[^\s@<>,;]+@[^\s@<>,;]+|\$\{\w+\}", address):
        raise ValueError(f'"{address}" is not one plain address, such as risk@example.com')
    return address


Address = Annotated[str, AfterValidator(_mail_address)]


class EmailConfig(Section):
    """An email with the PDF attached."""

    to: Annotated[list[Address], BeforeValidator(_as_list)] = Field(min_length=1)
    """The recipients."""
    sender: Address
    """The address that it comes from."""
    host: Name = Field(min_length=1)
    """The SMTP server."""
    port: int | None = Field(None, ge=1, le=65535)
    """The server's port. Default: 587 for `starttls`, 465 for `tls`, 25 for `none`."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted. Default: `tls` on port 465. The certificate is always checked."""
    username: Name | None = None
    """Who logs in, where the server asks."""
    password: SecretStr | None = None
    """Write `${NAME}` to take it from the environment. It is never stored."""

    @model_validator(mode="before")
    @classmethod
    def _implicit_tls(cls, keys: Any) -> Any:
        """A server on port 465 says nothing until TLS has begun."""
        on_465 = isinstance(keys, dict) and str(keys.get("port")) == "465"
        return {"security": "tls"} | keys if on_465 else keys

    @model_validator(mode="after")
    def _safe_login(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("Give both username and password, or neither")
        if self.password is not None and self.security == "none":
            raise ValueError("The password would travel unencrypted. Set security to starttls or tls")
        return self


class NotifyConfig(Section):
    """Who is told about a run."""

    when: Annotated[list[Event], BeforeValidator(_as_list)] = Field(["failure", "crash", "verdict_change"])
    """`new_problem` and `recovery` fire once, as a problem starts and ends. `failure` is exit status 1, 2 or
    3; `crash` is 2 or 3; `verdict_change` is since the previous run."""
    remind: Span | None = None
    """Repeat the problems that are still open after this long, such as `7d`. Default: never."""
    webhook: Annotated[SecretStr, AfterValidator(_web_address)] | None = None
    """A Slack or Teams address, or your own. Write `${NAME}` to take it from the environment."""
    webhook_format: Literal["slack", "teams"] | None = None
    """`teams` adds an Adaptive Card. Default: `teams` for a Teams workflow's address, else `slack`."""
    email: EmailConfig | None = None
    timeout: float = Field(10, gt=0, le=300)
    """The seconds to wait for a server's answer."""
    retries: int = Field(2, ge=0, le=5)
    """Further tries after a fault that may pass, with pauses of 1, 2, 4… seconds, or as the server asks."""

    @property
    def channels(self) -> list[str]:
        return [name for name in ("webhook", "email") if getattr(self, name) is not None]
