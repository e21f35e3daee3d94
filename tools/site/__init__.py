"""The parts of the site. tools/build_site.py puts them together."""
