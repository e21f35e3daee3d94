"""Record a widget on every setting of its controls, for a page that has no Python.

| File | Its job |
|---|---|
| `cells.py` | Run code as a notebook would, and catch what it displays |
| `controls.py` | The positions at which each control is recorded |
| `recording.py` | Walk through the settings, and keep a frame for each |
| `frames.py` | A frame as a small file that a page can load from `file://` |
| `lesson.py` | Record one lesson's widgets |
| `cache.py` | Run a recording in a process of its own, unless nothing has changed |
| `player.js`, `player.css` | The controls in the browser |
"""
