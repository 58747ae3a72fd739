export DROVER_CACHE ?= $(HOME)/.cache/drover
export PATH := $(DROVER_CACHE)/venv/bin:$(DROVER_CACHE)/bin:$(PATH)

ARCH ?= $(shell uname -m)
# PROFILE=quick links in seconds, but makes larger executables.
PROFILE ?= release
MODULES := $(notdir $(wildcard modules/rke2_*))
# The longest goes first.
SCENARIOS ?= operations $(filter-out operations,$(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml)))

.NOTPARALLEL:
.PHONY: build docs dist setup demo test lint unit scenarios bench clean

build:
	scripts/build.sh $(ARCH) $(PROFILE) $(MODULES)

docs: build
	scripts/generate.sh $(MODULES)

dist: setup
	$(MAKE) build ARCH=x86_64
	$(MAKE) build ARCH=aarch64
	scripts/dist.sh

setup:
	scripts/setup.sh

demo: setup build
	scripts/demo.sh

# Each link takes most of a minute, so the tests build only the aarch64 modules that they run.
test: setup lint unit build
	$(MAKE) build ARCH=aarch64 MODULES="rke2_install_state rke2_preflight"
	scripts/dist.sh
	pytest tests
	$(MAKE) scenarios

lint:
	scripts/lint.sh

unit:
	cargo test --locked --workspace

scenarios:
	scripts/scenarios.sh $(SCENARIOS)

# PEER_ROLE is a checkout of lablabs.rke2, and INSTALL_SH upstream's script; docs/performance.md has the baselines without them.
bench: setup build
	python -m bench $(PEER_ROLE:%=--peer-role %) $(INSTALL_SH:%=--install-sh %) $(CHART:%=--chart %) $(PARTS)

clean:
	rm -rf target dist plugins/executables $(MODULES:%=library/%)
