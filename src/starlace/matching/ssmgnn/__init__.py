"""SSMGNN as published (Yang, Xu, Chen, Liu): a neural filter, a matching order, and symbolic regions."""

from starlace.matching.ssmgnn.method import Ssmgnn
from starlace.matching.ssmgnn.network import Network
from starlace.matching.ssmgnn.training import train

__all__ = ["Network", "Ssmgnn", "train"]
