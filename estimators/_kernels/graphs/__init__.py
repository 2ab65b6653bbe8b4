"""The four graphs whose powered edge lengths estimate an entropy."""

from ._edges import GRAPHS, Graph, edges

__all__ = ["GRAPHS", "Graph", "edges"]
