"""A widget that leaves its picture in the notebook, to be seen until the cell is run again."""

from __future__ import annotations

from typing import Any

import ipywidgets as widgets

from ..drawing.picture import Picture


class Live(widgets.VBox):
    def _picture(self) -> Picture | None:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self._picture() or "<seqviz explorer>")

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict, dict]:
        picture = self._picture()
        data, metadata = picture._repr_mimebundle_() if picture else ({}, {})
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        return {**data, "application/vnd.jupyter.widget-view+json": view}, metadata

    def _ipython_display_(self, **_: Any) -> None:
        # ipywidgets 7 displays itself through this method, and would leave the PNG out.
        from IPython.display import display

        data, metadata = self._repr_mimebundle_()
        display(data, metadata=metadata, raw=True)
