"""The `notify` section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from reportgen.catalogue.declaration import Name, Section

Event = Literal["failure", "crash", "verdict_change", "always"]


def _listed(value: Any) -> Any:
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

    to: Annotated[list[Address], BeforeValidator(_listed)] = Field(min_length=1)
    """The recipients."""
    sender: Address
    """The address that it comes from."""
    host: Name = Field(min_length=1)
    """The SMTP server."""
    port: int | None = Field(None, ge=1, le=65535)
    """The server's port. Default: 587 for `starttls`, 465 for `tls`, 25 for `none`."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted. The server's certificate is always checked."""
    username: Name | None = None
    """Who logs in, where the server asks."""
    password: SecretStr | None = None
    """Write `${NAME}` to take it from the environment. It is never stored."""

    @model_validator(mode="after")
    def _safe_login(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("Give both username and password, or neither")
        if self.password is not None and self.security == "none":
            raise ValueError("The password would travel unencrypted. Set security to starttls or tls")
        return self


class NotifyConfig(Section):
    """Who is told about a run."""

    when: Annotated[list[Event], BeforeValidator(_listed)] = Field(["failure", "crash", "verdict_change"])
    """`failure` is exit status 1, 2 or 3; `crash` is 2 or 3; `verdict_change` is since the previous run."""
    webhook: Annotated[SecretStr, AfterValidator(_web_address)] | None = None
    """An address that takes Slack's JSON. Write `${NAME}` to take it from the environment."""
    email: EmailConfig | None = None
    timeout: float = Field(10, gt=0, le=300)
    """The seconds to wait for a server's answer."""
    retries: int = Field(2, ge=0, le=5)
    """Further tries after a fault that may pass, with pauses of 1, 2, 4… seconds."""
