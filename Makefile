BIN := .venv/bin
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))
HAS_GENSIM := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
# 3.14 comes last, as pip can't install gensim there.
PYTHON ?= $(shell for check in '$(HAS_GENSIM)' '$(SUPPORTED)'; do \
	for name in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name -c "$$check" 2>/dev/null && echo $$name && exit; done; done)

.PHONY: demo test lint docs integrations

demo: .venv/.agents
	$(BIN)/proactive bench --agents random,pop-gcr,pop-us,ipro,navigator --out runs/demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: .venv/.docs
	$(BIN)/zensical build --clean --strict

# ONLY="trl openenv" runs some of them.
integrations: .venv/.dev
	$(BIN)/python tests/integrations/run.py $(ONLY)

# A stamp for each extra that has been installed, at the versions in constraints.txt.
.venv/.agents .venv/.dev .venv/.docs: .venv/.%: pyproject.toml constraints.txt
	@test -x $(BIN)/pip && $(BIN)/python -c '$(SUPPORTED)' 2>/dev/null || { \
		"$(PYTHON)" -c '$(SUPPORTED)' 2>/dev/null || { \
			echo "This needs Python 3.11 to 3.14. Install one, or name it: make PYTHON=/path/to/python3.13" >&2; \
			exit 1; }; \
		"$(PYTHON)" -m venv --clear .venv; }
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
