# Each target first sets up the virtual environment, if it is missing or out of date.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
# Stops at once if PYTHON is too old, and replaces an environment that an old one made.
NEW_VENV = PYTHONPATH=tools $(PYTHON) -c 'import start; start.make_environment(start.Path("$(@D)"))'

.PHONY: book pdf test test-library test-slow test-versions lab edit refresh perturb lint classroom marks exam bench clean

book: classroom
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going
	@echo "Open this in a browser: file://$(CURDIR)/_build/html/index.html"

# The whole book as _build/html/sdefit.pdf, which the site then offers. Needs Chromium.
pdf: book
	$(BIN)/python tools/pdf.py

# One BLAS thread each is the fastest when processes run side by side.
test test-library test-slow test-versions bench: export OMP_NUM_THREADS = 1
test test-library test-slow test-versions bench: export OPENBLAS_NUM_THREADS = 1

# Everything but the slow tests: the library, the notebooks, the site and the classroom.
test: book
	$(BIN)/pytest --built $(PARALLEL)

test-library: $(READY)
	$(BIN)/pytest --library $(PARALLEL)

# Run these after any change to a fit.
test-slow: $(READY)
	$(BIN)/pytest -m slow $(PARALLEL) --dist worksteal

# The library's tests at the lowest declared versions, and on NumPy 2.3, which is stricter about
# booleans than the releases around it. The lowest have no wheels after Python 3.11.
# conftest.py chooses a sample. For all but the slow tests: make test-versions SAMPLE=
SAMPLE = --sample
LOWEST = $(shell grep -ohE '(numpy|scipy|matplotlib|pandas|xarray)>=[0-9.]+' pyproject.toml requirements.txt)
TESTERS = $(shell grep -E '^(hypothesis|pytest)' requirements.txt)
$(VENV)-lowest/.installed: PINS = $(subst >=,==,$(LOWEST))
$(VENV)-numpy2.3/.installed: PINS = $(LOWEST) numpy==2.3.*

test-versions: $(VENV)-lowest/.installed $(VENV)-numpy2.3/.installed
	for folder in $(^D); do \
		$$folder/bin/pytest -o addopts=--import-mode=importlib \
			--library -m 'not slow' $(SAMPLE) $(PARALLEL) || exit; \
	done

# For a learner: my-work, a copy of the chapters with the answers blank. It is never overwritten.
lab: $(READY)
	$(BIN)/python tools/lab.py

# For an author: the chapters' sources, with their solutions. In a container one is usually root.
edit: $(READY)
	$(BIN)/jupyter-lab book --allow-root

# Store new outputs for the tests: make refresh, or make refresh NOTEBOOKS=book/01_paths.ipynb
refresh: $(READY)
	$(BIN)/python tools/refresh.py $(NOTEBOOKS)

# List the stored outputs that hang on rounding error. It takes NOTEBOOKS too.
perturb: $(READY)
	$(BIN)/python tools/perturb.py $(NOTEBOOKS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

classroom: $(READY)
	$(BIN)/python tools/classroom.py

# Runs the students' code: make marks SUBMISSIONS=folder-or-zip, with EXERCISES="1.2 1.3" if not all
marks: $(READY)
	$(BIN)/python tools/marks.py --exercises "$$EXERCISES" -- "$$SUBMISSIONS"

# A record for each student, and the key: make exam SEED="a secret phrase" STUDENTS=names.txt
exam: $(READY)
	$(BIN)/python tools/exam.py --seed="$$SEED" $(OPTIONS) -- "$$STUDENTS"

# Rewrites benchmarks/results.md, and the figure and numbers of book/benchmarks.md and the README,
# in an environment that has the peers.
# Some scripts alone: make bench PARTS="drift speed". Their options: OPTIONS="--only line --tuning"
PARTS ?= drift faults transition speed accuracy coarse_sampling real_records false_alarms \
	missing dependence backtests coordinates model_checks intervals parametric \
	forecasts generator table1
# SFI keeps what it has compiled there, and JAX need not remark on each use of it.
bench: export SFI_JAX_CACHE_DIR = _build/jax
bench: export TF_CPP_MIN_LOG_LEVEL = 3
bench: .venv-bench/.installed
	for part in $(PARTS); do .venv-bench/bin/python benchmarks/$$part.py $(OPTIONS) || exit; done

clean:
	rm -rf _build

$(READY): requirements.txt pyproject.toml
	@$(NEW_VENV)
	$(BIN)/python -m pip install --disable-pip-version-check -r requirements.txt
	cp requirements.txt $@

$(VENV)-%/.installed: requirements.txt pyproject.toml
	rm -rf $(@D)
	@$(NEW_VENV)
	$(@D)/bin/pip install --disable-pip-version-check -q -e . $(patsubst %,'%',$(PINS) $(TESTERS))
	touch $@

.venv-bench/.installed: benchmarks/requirements.txt pyproject.toml
	@$(NEW_VENV)
	.venv-bench/bin/pip install --disable-pip-version-check -r benchmarks/requirements.txt
	touch $@
