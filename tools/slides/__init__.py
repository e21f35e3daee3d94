"""The slides of a 90-minute class, on reveal.js.

| File | Its job |
|---|---|
| `deck.md` | The slides. Its first lines say how they are written |
| `compute.py` | Run their code, record their widgets, and write them as HTML |
| `page.py`, `page.html` | Put those into a folder with reveal.js |
| `deck.css`, `deck.js` | How they look, and share the keyboard with a widget |
| `package.json` | The version of reveal.js that `npm ci` fetches |
"""
