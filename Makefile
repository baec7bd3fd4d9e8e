# Each target makes the environment that it needs: Python 3.11 or later is all that must be there.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DRIVER := src/cruller/libcruller.so
DRIVER_SOURCES := $(shell find driver src/cruller/opencl src/cruller/builtins -name '*.[ch]' -o -name '*.py' -o -name '*.cl')

.PHONY: demo vulkan-tools test test-long bench lint clean
.DELETE_ON_ERROR:

demo: $(DRIVER)
	$(BIN)/python examples/demo.py

test: $(DRIVER)
	$(BIN)/python -m pytest -n auto -m "not long" $(ARGS)

test-long: $(DRIVER)
	$(BIN)/python -m pytest -n auto -m long $(ARGS)

# For the tests of the Vulkan platform, which skip without them.
vulkan-tools: build/vulkan/bin/spirv-val

build/vulkan/bin/spirv-val:
	micromamba create --quiet --yes --prefix $(CURDIR)/build/vulkan --channel conda-forge \
	    mesa-lavapipe libvulkan-loader libvulkan-headers vulkan-validation-layers spirv-tools

bench: $(DRIVER)
	$(BIN)/python benchmarks/run.py $(ARGS)

# The C sources are checked by their build, where every warning is an error.
lint: $(DRIVER)
	$(BIN)/ruff check .
	$(BIN)/mypy

clean:
	rm -rf $(VENV) build dist $(DRIVER)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[test]"
	touch $@

$(DRIVER): $(VENV)/installed $(DRIVER_SOURCES)
	$(BIN)/python driver/build.py
