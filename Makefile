PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.agents
	$(BIN)/proactive bench --agents random,pop-gcr,pop-us,ipro,navigator --out runs/demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# A stamp for each extra that has been installed, at the versions in constraints.txt.
.venv/.agents .venv/.dev: .venv/.%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
