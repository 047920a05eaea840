"""Predictions for altered rows. Methods call the model only through this package."""

from reportgen.engine.engine import Engine
from reportgen.engine.requests import Block, Request

__all__ = ["Block", "Engine", "Request"]
