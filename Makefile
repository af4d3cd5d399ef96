# Every target builds as a release does, since each further set of flags costs a
# cold build of the Kubernetes libraries.
export CGO_ENABLED ?= 0
export GOFLAGS := $(sort -trimpath $(shell go env GOFLAGS))

# VERSION reaches commands through the environment, where a tag's name stays text.
export VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST ?= dist
PLATFORMS ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
# IMAGE is a repository to push to. BASE_IMAGE must hold CA roots, as ko's own default does.
IMAGE ?=
BASE_IMAGE ?=
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64
KO_VERSION ?= 0.18.1
KO ?= $$(bash .ci/tool ko $(KO_VERSION))/ko

KUBERNETES_VERSION ?= 1.34.3
GOLANGCI_LINT_VERSION ?= 2.12.2
# The slowest come first, so that none is left to run alone at the end.
PACKAGES ?= ./cmd/crdpm ./pkg/cluster ./controller ./...
TESTFLAGS ?=
BENCHFLAGS ?=
# RECIPES is a regular expression that narrows check-recipes.
RECIPES ?= .
# The slowest tests draw their sample of cases from this.
CRDPM_TEST_SAMPLE ?= $(shell git rev-parse HEAD 2>/dev/null)

# The servers that crdpm supports, oldest first, and the packages that test against one.
MATRIX ?= 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3
END_TO_END := ./cmd/crdpm ./controller ./pkg/cluster ./internal/store/backup ./internal/store/restore
# What depends most on the server: admission policies, ratcheting, migration, discovery, and crdpm's own manifests.
OLDEST_TESTS := ^Test(Guard|Policies|OtherInstallers|Findings|StatusWrites|Migration)$$$$
OLDEST_TESTS := $(OLDEST_TESTS)|^TestScripts$$$$/^(install|apply|gates|restore)$$$$|^TestExampleCapsule$$$$
OLDEST_TESTS := $(OLDEST_TESTS)|^TestController$$$$/^(follows|repairs_a|protects|serves|refuses|asks|confines|isolates_what)
# What runs most goroutines: whole packages, and the tests of conversions, claims, migration and the reconciler.
CONCURRENT_PACKAGES := ./internal/parallel ./internal/store/cache ./internal/convert/webhook ./registry
CONCURRENT_TESTS := ^Test(ConversionsAmidOthers|Migration)$$$$|^TestController$$$$/^(follows|solves|protects|serves|gives)

.DEFAULT_GOAL := help
.PHONY: help demo demo-fleet check-recipes test test-all test-oldest test-matrix test-concurrent test-race bench build dist image lint generate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: build ## Publish, install and upgrade an example API in a sandbox; needs only Go
	go run ./examples/demo

demo-fleet: build ## Roll that API over a hub's three members, in a sandbox; needs only Go
	go run ./examples/demo -fleet

# Tests mostly wait for servers, hence -p and -parallel. GOGC reaches those too, and trades their memory for time.
# -count=1, because Go's test cache does not see the servers and binaries that tests run.
# -vet=off, because `make lint` runs vet.
test: ## Run all tests, on real servers; narrow with PACKAGES=./solver TESTFLAGS='-run X'
	@assets=$$(bash .ci/tool kubernetes $(KUBERNETES_VERSION)) && set -x && \
		CRDPM_TEST_SAMPLE='$(CRDPM_TEST_SAMPLE)' GOGC=300 KUBEBUILDER_ASSETS="$$assets" \
		go test -vet=off -count=1 -p=4 -parallel=6 -timeout=30m $(TESTFLAGS) $(PACKAGES)

test-all: ## Run the tests on every release and case of the corpus, of which `make test` takes a sample
	@CRDPM_TEST_ALL=1 $(MAKE) --no-print-directory test TESTFLAGS='-timeout=90m $(TESTFLAGS)'

# A KUBEBUILDER_ASSETS from outside would make every version the same one.
test-oldest: ## Run the main end-to-end tests on the oldest supported Kubernetes
	@KUBEBUILDER_ASSETS= $(MAKE) --no-print-directory test KUBERNETES_VERSION=$(firstword $(MATRIX)) \
		PACKAGES='./cmd/crdpm ./controller ./pkg/cluster' TESTFLAGS='-run "$(OLDEST_TESTS)"'

test-matrix: ## Run all end-to-end tests on each supported Kubernetes; narrow with MATRIX=1.31.4
	@failed=; for version in $(MATRIX); do \
		echo "== Kubernetes $$version"; \
		KUBEBUILDER_ASSETS= $(MAKE) --no-print-directory test KUBERNETES_VERSION=$$version PACKAGES='$(END_TO_END)' || failed="$$failed $$version"; \
	done; \
	if [ -n "$$failed" ]; then echo "Failed on Kubernetes$$failed." >&2; exit 1; fi

test-concurrent: ## Run the most concurrent tests under the race detector; needs a C compiler, and a cold build
	@CGO_ENABLED=1 $(MAKE) --no-print-directory test PACKAGES='$(CONCURRENT_PACKAGES)' TESTFLAGS='-race -skip=TestRealCosign'
	@CGO_ENABLED=1 $(MAKE) --no-print-directory test PACKAGES='./controller ./pkg/cluster' TESTFLAGS='-race -run "$(CONCURRENT_TESTS)"'

test-race: ## Run all tests under the race detector; needs a C compiler, and a cold build
	@CGO_ENABLED=1 $(MAKE) --no-print-directory test TESTFLAGS='-race -timeout=120m $(TESTFLAGS)'

# One package at a time, so that none disturbs another.
bench: ## Measure everything in docs/figures.md, beside kubectl and Helm; needs CRDPM_SHARED
	@export KUBEBUILDER_ASSETS="$$(bash .ci/tool kubernetes $(KUBERNETES_VERSION))" && \
	bench() { go test -vet=off -p=1 -run='^$$' -timeout=60m "$$@"; } && \
	bench ./cmd/crdpm -bench='Peers|Start' -benchtime=7x $(BENCHFLAGS) && \
	bench ./solver ./pkg/diff ./internal/convert/webhook ./internal/upstream/signature -bench='Solve|Compare|RefuseTooDeep|List|Check' -benchmem && \
	bench ./cmd/crdpm ./pkg/cluster -bench='Audit|Validate|Solve|Scan|Migrate|Convert' -benchtime=3x && \
	bench ./controller -bench=LargeCluster -benchtime=50x && \
	bench ./controller -bench='Install|Fleet' -benchtime=1x

check-recipes: ## Make the checked releases of each recipe from its project's repository; needs a network
	go test -vet=off -count=1 -timeout=60m ./cmd/crdpm -run '^TestRecipesAgainstProjects$$/$(RECIPES)' -v -projects

build: ## Build crdpm and crdpm-sandbox into bin/; the first build takes minutes
	go build -o bin/ ./cmd/...

dist: ## Build archives and checksums into dist/; each of PLATFORMS is a cold build
	go run ./internal/dist '$(DIST)' "$$VERSION" $(PLATFORMS)

# ko fails on a folder whose path would not do as an image's name, hence bin/image.
image: ## Build the controller's image into the OCI folder dist/image, or push it to IMAGE
	KO_DOCKER_REPO='$(or $(IMAGE),crdpm)' $(if $(BASE_IMAGE),KO_DEFAULTBASEIMAGE='$(BASE_IMAGE)') "$(KO)" build ./cmd/crdpm \
		--bare --tags "$$VERSION" --platform '$(IMAGE_PLATFORMS)' --image-user 65532:65532 --sbom none \
		$(if $(IMAGE),,--push=false --oci-layout-path bin/image)
	$(if $(IMAGE),,mkdir -p '$(DIST)' && rm -rf '$(DIST)/image' && mv bin/image '$(DIST)/image')

# Each checkout has a cache of its own. The linter's entries hold absolute paths, and under -trimpath its keys do
# not, so a shared cache reports issues in the files of another checkout, where no exclusion applies.
lint: ## Run golangci-lint on all code, tests included
	@dir=$$(bash .ci/tool golangci-lint $(GOLANGCI_LINT_VERSION)) && checkout=$$(pwd -P | git hash-object --stdin) && set -x && \
		GOLANGCI_LINT_CACHE="$${XDG_CACHE_HOME:-$$HOME/.cache}/crdpm-tools/lint-cache/$$checkout" "$$dir/golangci-lint" run $(PACKAGES)

generate: ## Regenerate CRDs, deep copies, the example's releases and the reference
	go generate ./...
