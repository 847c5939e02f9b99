"""Joins the four engines over one table, in a folder that keeps its labels."""

from starlace.workspace.workspace import Workspace

__all__ = ["Workspace"]
