PYTHON ?= python3
PORT ?= 10025
BIN := .venv/bin
TRIAL := $(BIN)/mailfilter --db .run/mailfilter.db

.PHONY: run test test-lowest lint benchmarks deb test-deb clean

run: .venv/.product
	@echo "Training on the bundled sample. The first run also compiles, for about a minute."
	@$(TRIAL) train --spam mailfilter/sample/spam.mbox --ham mailfilter/sample/ham.mbox
	@echo
	@echo "Starting the proxy on 127.0.0.1:$(PORT). Ctrl-C stops it. In another terminal, try:"
	@echo "  swaks --server 127.0.0.1:$(PORT) --to you@example.org --body 'Claim your prize now'"
	@echo "  head -5 .run/Maildir/new/*"
	@echo "  $(TRIAL) log"
	@echo "  $(TRIAL) feedback spam .run/Maildir/new"
	@echo "or, for a tour that needs no mail program: $(BIN)/mailfilter demo"
	@echo
	@MAILFILTER_VERIFY_SENDERS=false exec $(TRIAL) serve --listen 127.0.0.1:$(PORT) --upstream maildir:.run/Maildir

test: .venv/.test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

# A few tests for each library, with the oldest version of it that pyproject.toml allows.
LOWEST := .venv/lowest
LOWEST_TESTS := tests/project/test_dependencies.py tests/evaluation/test_demo.py \
	tests/mail/test_attachments.py tests/mail/test_text.py tests/tables tests/category/test_stages.py \
	tests/senders/test_checks.py tests/stack/test_storage.py tests/stack/test_imap.py \
	tests/scan/test_daemon.py tests/store/test_copying.py

test-lowest: .venv/.lowest
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install -q --python $(LOWEST) --resolution lowest-direct \
		-r pyproject.toml --extra linguistics --extra postgresql
	$(BIN)/uv pip install -q --python $(LOWEST) hypothesis pytest pytest-timeout trustme
	NUMBA_CACHE_DIR=$(CURDIR)/$(LOWEST)/code PYTHONPATH=$(CURDIR) \
		$(LOWEST)/bin/python -m pytest -q $(LOWEST_TESTS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.test .venv/.benchmarks
	$(BIN)/python -m benchmarks.publish

deb: $(BIN)/pip
	rm -f dist/mailfilter_*.deb
	PIP=$(BIN)/pip packaging/build-deb

test-deb: deb
	PIP=$(BIN)/pip packaging/test-deb dist/mailfilter_*.deb

clean:
	rm -rf .venv .run dist

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

.venv/.test .venv/.lint .venv/.lowest .venv/.benchmarks: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	@touch $@ .venv/.product
