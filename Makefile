# Each target installs what it lacks: system programs from the system's packages, Python tools into .tools.

TOOLS := $(CURDIR)/.tools
UV := $(TOOLS)/build/bin/uv
READERS := $(TOOLS)/readers/bin
OVERLAYS := $(foreach name,lerobot-v21 lerobot-newest analysis pynwb-3,$(TOOLS)/$(name)/installed)
DEMO := target/demo
INSTALL_ROOT := $(or $(CARGO_INSTALL_ROOT),$(CARGO_HOME),$(HOME)/.cargo)
FUZZ := $(basename $(notdir $(wildcard fuzz/targets/*.rs)))
FUZZ_SECONDS := 300
# These would turn a default feature on again. The other members stay, so that no dependency is checked twice.
NEED_HDF5 := ca3-fixtures ca3-surface

# The HDF5 library needs a newer CMake than some systems have.
export CMAKE := $(TOOLS)/build/bin/cmake

.PHONY: demo install dist check test test-rust test-tfds check-install lint lint-js lint-workflows web fuzz bench build build-tools readers ffmpeg

demo: build ffmpeg
	rm -rf $(DEMO)
	target/debug/ca3 demo -o $(DEMO)/demo.ca3
	target/debug/ca3-export $(DEMO)/demo.ca3 --to lerobot --episodes episodes -o $(DEMO)/lerobot
	target/debug/ca3-import $(DEMO)/lerobot -o $(DEMO)/back.ca3
	target/debug/ca3 diff $(DEMO)/demo.ca3 $(DEMO)/back.ca3

install: build-tools ffmpeg
	cargo install --locked --path crates/cli --bin ca3 --root "$(INSTALL_ROOT)"
	ln -sf ca3 "$(INSTALL_ROOT)/bin/ca3-export"
	ln -sf ca3 "$(INSTALL_ROOT)/bin/ca3-import"

dist: $(TOOLS)/dist/installed ffmpeg
	$(TOOLS)/dist/bin/python scripts/release/build.py
	$(TOOLS)/dist/bin/python scripts/release/smoke.py

check: lint test-rust

test-rust: build-tools ffmpeg
	cargo build --locked --workspace --all-targets
	cargo test --locked --workspace --no-fail-fast -- $(if $(CA3_CORPUS),--include-ignored)

test: test-rust readers
	scripts/system-package h5dump hdf5-tools hdf5
	scripts/system-package chromium chromium chromium
	[ "$$(uname)" != Linux ] || scripts/system-package strace strace strace
	OMP_NUM_THREADS=1 $(READERS)/python -m pytest --numprocesses logical --maxprocesses 4 --dist loadfile
	crates/python/test.sh

test-tfds: build readers $(TOOLS)/tfds/installed
	$(READERS)/python -m pytest fixtures/tests/tfds_check.py

check-install: build-tools ffmpeg
	scripts/check-install

lint: build-tools lint-js
	cargo fmt --all --check
	rustfmt --edition 2024 --check fuzz/targets/*.rs fixtures/plugin/tests/*.rs
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --workspace --all-targets --no-default-features $(NEED_HDF5:%=--exclude %) -- -D warnings
	$(TOOLS)/build/bin/ruff check .
	$(TOOLS)/build/bin/ruff format --check .
	$(TOOLS)/build/bin/mypy $$(git ls-files '*.py' '*.pyi' | grep -v '/tests/')
	$(TOOLS)/build/bin/shellcheck $$(git grep -l '^#!.*sh$$' -- ':!*.py' ':!*.md' ':!*.rs')

# Neither Debian nor PyPI has a build of actionlint.
lint-workflows:
	command -v actionlint || test -x $(TOOLS)/actionlint/bin/actionlint \
		|| micromamba create --quiet --yes --prefix $(TOOLS)/actionlint --channel conda-forge actionlint=1.7.12
	PATH="$$PATH:$(TOOLS)/actionlint/bin" actionlint

lint-js: crates/web/node_modules/.package-lock.json
	cd crates/web && npm run --silent lint

web: crates/web/node_modules/.package-lock.json ffmpeg
	scripts/system-package chromium chromium chromium
	crates/web/build.sh
	cargo build --locked -p ca3-web --example recordings
	cd crates/web && npm test

crates/web/node_modules/.package-lock.json: crates/web/package-lock.json
	scripts/system-package npm npm node
	cd crates/web && npm ci --no-audit --no-fund

# The parsers are safe Rust, so overflow checks and a cap on memory take the place of a sanitizer.
fuzz: build-tools ffmpeg
	cargo build --locked --workspace --bin ca3-damage
	target/debug/ca3-damage fuzz/corpus
	cp Cargo.lock fuzz
	cargo +nightly fuzz build --dev --sanitizer none --target-dir fuzz/target
	ulimit -v 4000000 && for target in $(FUZZ); do \
		mkdir -p fuzz/artifacts/$$target && RAYON_NUM_THREADS=1 fuzz/target/*/debug/$$target fuzz/corpus/$$target \
			-max_total_time=$(FUZZ_SECONDS) -timeout=30 -artifact_prefix=fuzz/artifacts/$$target/ || exit; \
	done

bench: build-tools readers ffmpeg
	scripts/system-package strace strace strace
	cargo build --locked --release -p ca3-cli
	$(READERS)/python measurement/bench.py $(BENCH)

build: build-tools
	cargo build --locked -p ca3-cli

ffmpeg:
	scripts/system-package ffmpeg ffmpeg ffmpeg

build-tools: $(TOOLS)/build/installed

readers: $(TOOLS)/readers/installed $(OVERLAYS)

$(TOOLS)/build/installed: scripts/requirements.txt
	scripts/make-venv $(TOOLS)/build
	$(TOOLS)/build/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(TOOLS)/readers/installed: fixtures/requirements.txt | build-tools
	test -x $(READERS)/python || $(UV) venv --quiet --python "$$(scripts/find-python)" $(TOOLS)/readers
	$(UV) pip install --quiet --python $(READERS)/python -r $<
	touch $@

$(TOOLS)/tfds/installed: fixtures/requirements-tfds.txt
$(TOOLS)/dist/installed: scripts/release/requirements.txt
$(TOOLS)/tfds/installed $(TOOLS)/dist/installed: | build-tools
	test -x $(@D)/bin/python || $(UV) venv --quiet --python "$$(scripts/find-python)" $(@D)
	$(UV) pip install --quiet --python $(@D)/bin/python -r $^
	touch $@

# Further readers and other releases of some, which a test lays over the others with PYTHONPATH.
$(OVERLAYS): $(TOOLS)/%/installed: fixtures/requirements-%.txt | $(TOOLS)/readers/installed
	$(UV) pip install --quiet --python $(READERS)/python --no-deps --target $(@D) -r $<
	touch $@
