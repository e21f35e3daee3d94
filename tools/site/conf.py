"""Sphinx's settings. The pages themselves are gathered by tools/build_site.py."""

project = html_title = "seqviz"
extensions = ["myst_nb", "sphinx_copybutton"]

nb_execution_mode = "off"
nb_merge_streams = True
myst_heading_anchors = 4
myst_update_mathjax = False
smartquotes = False  # the troubleshooting page quotes errors, to be searched for as they are

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = [("site.js", {"defer": "defer"})]
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # it fetches each page, which a site opened from its files cannot

copybutton_selector = ":not(.output, .highlight-text) > div.highlight > pre"
copybutton_exclude = ".linenos, .gp, .go"  # prompts and what they printed
