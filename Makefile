# Each target sets up .venv first. To choose the interpreter: make run PYTHON=/path/to/python
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)

# The tools call one another by name.
IN_VENV := PATH="$(CURDIR)/.venv/bin:$$PATH"

# Each stage is a process, and would otherwise compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

# uv is many times faster than pip, but reads none of pip's settings.
UV = index=$${PIP_INDEX_URL:-$$(.venv/bin/pip config get global.index-url 2>/dev/null)}; \
	if [ -n "$$index" ]; then export UV_DEFAULT_INDEX="$${UV_DEFAULT_INDEX:-$$index}"; fi; \
	.venv/bin/uv

# Without compiled bytecode, importing TensorFlow takes nearly twice as long.
define install
	$(UV) pip install --quiet --python .venv --compile-bytecode -c constraints.txt -e '$(1)' \
	|| .venv/bin/python -m pip install --quiet -c constraints.txt -e '$(1)'
	touch $@
endef

.PHONY: run test test-slow lint generated constraints

run: .venv/.installed  ## train the starter pipelines, as `dvc repro` does but in one process
	$(IN_VENV) fourfold run

test: .venv/.installed-dev
	$(IN_VENV) pytest -n 2 --dist loadgroup -m "not slow"

test-slow: .venv/.installed-dev
	$(IN_VENV) pytest -n 2 --dist loadgroup -m slow

lint: .venv/.installed-dev
	$(IN_VENV) ruff check
	$(IN_VENV) ruff format --check
	rm -rf build/layers && mkdir -p build/layers
	cp -R fourfold build/layers && cp -R cli flows tasks build/layers/fourfold
	$(IN_VENV); cd build/layers && lint-imports --no-cache ../../pyproject.toml
	$(IN_VENV) pyright

generated: .venv/.installed-dev  ## rewrite the files that follow from the code
	$(IN_VENV) python tests/pipeline/generated_files.py

constraints: .venv/bin/uv  ## pin the newest versions that pyproject.toml allows
	.venv/bin/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version $(VERSION) \
		--upgrade --no-annotate --no-header -o constraints.txt

.venv/bin/uv:
	@command -v $(PYTHON) >/dev/null || { echo "Fourfold needs Python $(VERSION), as $(PYTHON)."; exit 1; }
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv

.venv/.installed: pyproject.toml constraints.txt | .venv/bin/uv
	@echo "Installing Fourfold into .venv"
	@$(call install,.)

.venv/.installed-dev: pyproject.toml constraints.txt | .venv/bin/uv
	@echo "Installing Fourfold and its development tools into .venv"
	@$(call install,.[dev])
