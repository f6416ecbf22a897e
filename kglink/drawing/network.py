"""The networkx graphs that kglink returns."""

import networkx

from kglink.drawing.diagram import diagram
from kglink.drawing.svg import Picture
from kglink.drawing.views import notebook


class Network(networkx.MultiDiGraph):
    """A `networkx.MultiDiGraph` that draws itself in Jupyter."""

    def __repr__(self) -> str:
        return f"<{self}>"

    def svg(self) -> Picture:
        return diagram(self)

    def _repr_html_(self) -> str:
        return notebook("network", self)
