# Each target sets up .venv first. To choose the interpreter: make run PYTHON=python3.12
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)

# The tools call one another by name.
IN_VENV := PATH="$(CURDIR)/.venv/bin:$$PATH"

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

.PHONY: run test test-lowest lint generated constraints

run: .venv/.installed  ## train the starter pipelines
	$(IN_VENV) dvc repro

test: .venv/.installed-dev
	$(IN_VENV) pytest -n 2 --dist loadgroup

# The floors are resolved apart from the development tools, which have none.
test-lowest: | .venv/bin/uv  ## run the tests on the oldest versions that pyproject.toml allows
	rm -rf build/lowest
	.venv/bin/uv venv --quiet --python .venv/bin/python build/lowest
	@$(UV) pip compile --quiet --python build/lowest pyproject.toml --extra app --extra tensorboard \
		--resolution lowest-direct -o build/lowest/floors.txt
	@$(UV) pip install --quiet --python build/lowest --compile-bytecode \
		-c build/lowest/floors.txt -e '.[dev]'
	build/lowest/bin/pytest -n 2 --dist loadgroup

lint: .venv/.installed-dev
	$(IN_VENV) ruff check
	$(IN_VENV) ruff format --check
	rm -rf build/layers && mkdir -p build/layers
	cp -R fourfold build/layers && cp -R cli flows tasks build/layers/fourfold
	$(IN_VENV); cd build/layers && lint-imports --no-cache ../../pyproject.toml
	$(IN_VENV) pyright

generated: .venv/.installed-dev  ## rewrite the files that follow from the code
	$(IN_VENV) python tests/pipeline/generated_files.py

# TensorFlow needs a different h5py on each Python, which one resolution can't see.
constraints: .venv/bin/uv  ## pin the newest versions that pyproject.toml allows
	.venv/bin/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--upgrade --no-annotate --no-header --no-emit-package h5py -o constraints.txt

.venv/bin/uv:
	@test -n "$(PYTHON)" || { echo "Fourfold needs Python 3.11 to 3.14."; exit 1; }
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv

.venv/.installed: pyproject.toml constraints.txt | .venv/bin/uv
	@echo "Installing Fourfold into .venv"
	@$(call install,.)

.venv/.installed-dev: pyproject.toml constraints.txt | .venv/bin/uv
	@echo "Installing Fourfold and its development tools into .venv"
	@$(call install,.[dev])
