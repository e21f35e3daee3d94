"""Sphinx's settings. The pages themselves are gathered by tools/build_site.py."""

project = html_title = "seqviz"
extensions = ["myst_nb", "sphinx_copybutton"]

nb_execution_mode = "off"
nb_merge_streams = True
nb_code_prompt_show = "Show the code"
nb_code_prompt_hide = "Hide the code"
myst_heading_anchors = 4
myst_update_mathjax = False
smartquotes = False  # the troubleshooting page quotes errors, to be searched for as they are

html_theme = "furo"
html_static_path = ["static", "../recorder/player.js", "../recorder/player.css"]
html_css_files = ["player.css", "site.css"]
html_js_files = [
    (script, {"defer": "defer"}) for script in ("tokens.js", "player.js", "site.js", "errors.js")
]
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # it fetches each page, which a site opened from its files cannot

copybutton_selector = ":not(.output, .highlight-text) > div.highlight > pre"
copybutton_exclude = ".linenos, .gp, .go"  # prompts and what they printed
