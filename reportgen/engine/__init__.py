"""The only way from a method to the model."""

from reportgen.engine.engine import Engine
from reportgen.engine.requests import Block, Request

__all__ = ["Block", "Engine", "Request"]
