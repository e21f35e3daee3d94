"""Pick the code that draws a view. Only here are the views of records and masks imported.

They are imported when they are needed, so that the way from a list or a tensor to the packed
picture can be read, and run, without them.
"""

from __future__ import annotations

from typing import Any

from ...core.frameworks import dtype_name, is_array
from ...core.reading import Batch
from ..scene import Scene
from .layouts import LAYOUTS
from .section import ByField, Section, layout_section
from .visible import Options, VisibleCells


def sections_of(batch: Batch, each: ByField) -> list[Section]:
    """The fields, each in the view that its options name."""
    if all(options.view in LAYOUTS for options in each.values()):
        return [layout_section(VisibleCells(*field), len(each)) for field in each.items()]
    from .sections import sections

    return sections(batch, each)


def masks_of(batch: Batch, options: Options) -> list[Scene]:
    """A scene for each of a record's masks of queries by keys."""
    if not any(entry.role == "attention mask" for entry in batch.entries.values()):
        return []
    from .query_by_key import masks_in

    return list(masks_in(batch, options))


def as_a_mask(value: Any, rows: Any, times: Any) -> Scene | None:
    """The value as a mask of queries by keys, if its shape and values show it to be one."""
    if not is_array(value) or not (len(value.shape) == 4 or "float" in dtype_name(value)):
        return None
    from ...core.masks.entries import is_query_by_key
    from .query_by_key import bare_mask

    return bare_mask(value, Options(rows=rows, times=times)) if is_query_by_key(value) else None
