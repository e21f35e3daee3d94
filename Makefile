# Each target builds the environment it needs. To choose the interpreter: make lab PYTHON=python3.12
PYTHON ?= python3
CONDA = $(shell command -v micromamba || command -v mamba || echo conda)

VENV = PYTHON="$(PYTHON)" sh tools/venv.sh
PY = .venv/bin/python
NBVAL = -m pytest --nbval --nbval-current-env

# A kernel named python3 in the user's home must not stand in for the environment's own.
export JUPYTER_PREFER_ENV_PATH = 1

.PHONY: help venv lab test lint bench lessons pictures html published
.PHONY: test-conda test-ipywidgets7 test-torch test-tensorflow test-wheel test-git

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-17s %s\n", $$1, $$2 }' Makefile

venv: ## Build .venv if it is missing or stale
	@$(VENV) .venv -e '.[dev]'

lab: venv ## Open the first lesson in JupyterLab
	@$(PY) -m seqviz lessons notebooks

test: venv ## Run the unit tests, doctests and browser tests, and validate the lessons
	$(PY) -m pytest
	$(PY) $(NBVAL) notebooks

lint: venv ## Check style, types and the layers of the package
	$(PY) -m ruff check
	$(PY) -m ruff format --check
	$(PY) -m mypy
	.venv/bin/lint-imports --no-cache

bench: venv ## Measure speed beside the baselines
	$(PY) -m benchmarks

lessons: venv ## Run the lessons and store their outputs
	$(PY) tools/run_lessons.py

pictures: venv ## Redraw the pictures in the docs
	$(PY) tools/draw_docs.py

html: venv ## Export the lessons as static pages in site/
	$(PY) tools/export_html.py site

published: ## Probe published models (downloads them)
	@$(VENV) .venv-published -e '.[torch]' transformers
	.venv-published/bin/python tools/probe_published.py

.conda/built: environment.yml pyproject.toml
	rm -rf .conda
	"$(CONDA)" env create --yes --prefix "$(CURDIR)/.conda" --file environment.yml
	touch $@

test-conda: .conda/built ## Validate the lessons on environment.yml's older frameworks
	.conda/bin/python $(NBVAL) notebooks

test-ipywidgets7: ## Test the explorer on ipywidgets 7.7
	@$(VENV) .venv-ipywidgets7 -e '.[course,test]'
	.venv-ipywidgets7/bin/python -m pip install -q 'ipywidgets==7.7.1' 'jupyterlab_widgets<2'
	.venv-ipywidgets7/bin/python -m pytest tests/widgets tests/browser

test-torch: ## Validate the torch lessons without TensorFlow
	@$(VENV) .venv-torch -e '.[torch]' nbval
	.venv-torch/bin/python $(NBVAL) notebooks/0[0-48]_*.ipynb

test-tensorflow: ## Validate the TensorFlow lesson without torch
	@$(VENV) .venv-tensorflow -e '.[tensorflow]' nbval
	.venv-tensorflow/bin/python $(NBVAL) notebooks/05_*.ipynb

test-wheel: ## Install from a wheel, and run the course outside the checkout
	PYTHON="$(PYTHON)" sh tools/check_install.sh wheel

test-git: ## The same from this repository's git URL (the last commit)
	PYTHON="$(PYTHON)" sh tools/check_install.sh git
