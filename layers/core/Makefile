# `sam build` runs this from the project's root. It needs uv, and no Docker: uv fetches Lambda's
# wheels on any host.
#
# To renew the pins, in Specwire's repository:
#   uv pip compile layers/core/requirements.in -o layers/core/requirements.txt \
#     --python-version 3.13 --python-platform linux --no-header --no-annotate --upgrade

VERSION := 3.13
SERVICES := dynamodb lambda rds s3 secretsmanager sts
PINS := layers/core/requirements.txt
ENGINE := duckdb==2.0.1
SITE := $(ARTIFACTS_DIR)/python
PYTHON := PYTHONPATH=layers/core uv run --quiet --no-project --isolated --python $(VERSION) \
	--with-requirements $(PINS) --with pyyaml==6.0.5 python -B -P

build-CoreLayer build-EngineLayer: MACHINE := x86_64
build-CoreLayerArm build-EngineLayerArm: MACHINE := aarch64

build-CoreLayer build-CoreLayerArm:
	@command -v uv >/dev/null || { echo "uv is not on PATH: install it" >&2; exit 1; }
	@uv python find --no-project $(VERSION) >/dev/null 2>&1 || \
		{ echo "python$(VERSION) is not on PATH: run 'uv python install $(VERSION)'" >&2; exit 1; }
	@$(PYTHON) -m specwire.stack.layer "$(SITE)"
	@uv pip install --quiet --requirements $(PINS) --target "$(SITE)" --link-mode copy \
		--python $(VERSION) --python-platform $(MACHINE)-manylinux_2_34 --only-binary :all:
	@rm -rf "$(SITE)/bin" "$(SITE)/.lock"
	@$(PYTHON) -m specwire.stack.botocore_data "$(SITE)/botocore/data" $(SERVICES)
	@# Lambda's disk is read-only, so without this every cold start compiles every import.
	@$(PYTHON) -m compileall -q -j 0 --invalidation-mode unchecked-hash \
		-s "$(ARTIFACTS_DIR)" -p /opt "$(SITE)"
	@install -m 755 layers/core/wrapper "$(ARTIFACTS_DIR)/wrapper"

# Only the router gets the query engine, since Python tools need the room within Lambda's 250 MB.
build-EngineLayer build-EngineLayerArm:
	@uv pip install --quiet $(ENGINE) --target "$(SITE)" --link-mode copy \
		--python $(VERSION) --python-platform $(MACHINE)-manylinux_2_34 --only-binary :all:
	@rm -rf "$(SITE)/bin" "$(SITE)/.lock"
	@$(PYTHON) -m compileall -q -j 0 --invalidation-mode unchecked-hash \
		-s "$(ARTIFACTS_DIR)" -p /opt "$(SITE)"

# The `dependencies` of one [python.NAME] section.
define install_dependencies
	@$(PYTHON) -m specwire.stack.python $* >"$(ARTIFACTS_DIR)/dependencies.txt"
	@uv pip install --quiet --requirements "$(ARTIFACTS_DIR)/dependencies.txt" \
		--target "$(ARTIFACTS_DIR)/dependencies" --link-mode copy \
		--python $(VERSION) --python-platform $(1)-manylinux_2_34 --only-binary :all:
	@rm -rf "$(ARTIFACTS_DIR)/dependencies.txt" "$(ARTIFACTS_DIR)/dependencies/.lock"
	@# Some packages ship files that are not valid Python, and never import them.
	@$(PYTHON) -m compileall -qq -j 0 --invalidation-mode unchecked-hash \
		-s "$(ARTIFACTS_DIR)" -p /opt "$(ARTIFACTS_DIR)/dependencies" || true
endef

build-%Dependencies:
	$(call install_dependencies,x86_64)

build-%DependenciesArm:
	$(call install_dependencies,aarch64)
