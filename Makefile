PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: test lint demo web vectors lock

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadgroup -rfEs

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Trains a small model, exports it, times it beside the shipped one, and draws what each sees in a photo.
demo: $(INSTALLED)
	$(BIN)/hpe train smoke -o demo/run
	$(BIN)/hpe export demo/run --format tflite --precision int8 -o demo/smoke.tflite
	$(BIN)/hpe bench demo/smoke.tflite default
	cp .venv/lib/python*/site-packages/matplotlib/mpl-data/sample_data/grace_hopper.jpg demo/photo.jpg
	$(BIN)/hpe predict demo/photo.jpg --model demo/smoke.tflite --box 170 158 359 334 --draw demo/smoke.jpg
	$(BIN)/hpe predict demo/photo.jpg --draw demo/default.jpg
	@echo "Open demo/smoke.jpg and demo/default.jpg"

# Serves the web page on localhost. Needs npm.
MODEL ?= default
web: $(INSTALLED)
	$(BIN)/python export/web/serve.py "$(MODEL)"

# After a change to the shipped weights, the crop or the decoding.
vectors: $(INSTALLED)
	$(BIN)/python export/vectors/generate.py

# Needs uv.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" -o requirements.lock

$(INSTALLED): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements.lock
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@
