"""UES as a Harbor agent: `harbor run --agent ues_harbor:Ues`."""

from ues_harbor.agent import Ues

__all__ = ["Ues"]
