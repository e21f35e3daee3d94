# Each target builds the environment it needs. To choose the interpreter: make lab PYTHON=python3.12
PYTHON ?= python3
# What `make lab` installs, and where it keeps your copies of the lessons (default: seqviz-lessons).
EXTRAS = course
DIR =
# The repository's web address, if the site is to name it.
REPOSITORY =
CONDA = $(shell command -v micromamba || command -v mamba || echo conda)

VENV = PYTHON="$(PYTHON)" sh tools/venv.sh
PY = .venv/bin/python
NBVAL = -m pytest --nbval --nbval-current-env
# Two processes of one thread each. A file's tests, and so a lesson's cells, stay in one process.
TWO_AT_A_TIME = --numprocesses 2 --dist loadfile
lessons_without = $$(grep -LE '^ *"(import|from) ($(1))[^a-z_]' notebooks/[0-9][0-9]_*.ipynb)

# A kernel named python3 in the user's home must not stand in for the environment's own.
export JUPYTER_PREFER_ENV_PATH = 1

.PHONY: help venv lab test lint bench lessons pictures html stills reveal published
.PHONY: test-conda test-ipywidgets7 test-torch test-tensorflow test-jax test-wheel test-git

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-17s %s\n", $$1, $$2 }' Makefile

venv: ## Build .venv if it is missing or stale
	@$(VENV) .venv -e '.[dev]'

lab: ## Open the first lesson in JupyterLab
	@$(VENV) .venv -e '.[$(EXTRAS),lab]'
	@$(PY) -m seqviz lessons $(if $(DIR),"$(DIR)")

test: venv reveal ## Run the unit tests, doctests and browser tests, and validate the lessons
	OMP_NUM_THREADS=1 $(PY) -m pytest $(TWO_AT_A_TIME)
	OMP_NUM_THREADS=1 $(PY) $(NBVAL) $(TWO_AT_A_TIME) notebooks

lint: venv ## Check style, types and the layers of the package
	$(PY) -m ruff check
	$(PY) -m ruff format --check
	$(PY) -m mypy
	.venv/bin/lint-imports --no-cache

bench: venv reveal ## Measure speed beside the baselines
	$(PY) -m benchmarks

lessons: venv ## Run the lessons and store their outputs
	$(PY) tools/run_lessons.py

pictures: venv ## Redraw the pictures in the docs
	$(PY) tools/draw_docs.py

html: reveal ## Build the site, with its recorded widgets and the slides, in site/
	@$(VENV) .venv -e '.[course,site]'
	$(PY) -m tools.build_site site --repository "$(REPOSITORY)"

stills: ## Build the site with no framework: widgets are stills, and there are no slides
	@$(VENV) .venv -e '.[site]'
	$(PY) -m tools.build_site site --repository "$(REPOSITORY)" --stills

reveal: tools/slides/node_modules ## Fetch reveal.js for the slides, if npm is installed

tools/slides/node_modules: tools/slides/package-lock.json
	@if command -v npm >/dev/null; then cd tools/slides && npm ci --silent --ignore-scripts; fi

published: ## Probe published models (downloads them)
	@$(VENV) .venv-published -e '.[torch,transformers]'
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
	@$(VENV) .venv-torch -e '.[torch,transformers]' nbval
	.venv-torch/bin/python $(NBVAL) $(call lessons_without,tensorflow|keras)

test-tensorflow: ## Validate the TensorFlow lesson without torch
	@$(VENV) .venv-tensorflow -e '.[tensorflow]' nbval
	.venv-tensorflow/bin/python $(NBVAL) $(call lessons_without,torch|transformers)

test-jax: ## Test JAX arrays without torch or TensorFlow
	@$(VENV) .venv-jax -e '.[jax]' hypothesis pytest
	.venv-jax/bin/python -m pytest tests/core/test_jax.py

test-wheel: ## Install from a wheel, and run the course outside the checkout
	PYTHON="$(PYTHON)" sh tools/check_install.sh wheel

test-git: ## The same from this repository's git URL (the last commit)
	PYTHON="$(PYTHON)" sh tools/check_install.sh git
