# No target passes build flags of its own: each further set of flags costs a
# cold build of the Kubernetes libraries.

KUBERNETES_VERSION ?= 1.34.3
GOLANGCI_LINT_VERSION ?= 2.12.2
PACKAGES ?= ./...
TESTFLAGS ?=

# The servers that crdpm supports, oldest first, and the packages that test against one.
MATRIX ?= 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3
END_TO_END := ./cmd/crdpm ./controller ./pkg/cluster ./internal/backup ./internal/restore
# What depends most on the server: admission policies, ratcheting, migration, discovery.
OLDEST_TESTS := ^Test(GatewayAPI|Scripts|Controller|Guard|Policies|OtherInstallers|Findings|Migration)$$$$

.DEFAULT_GOAL := help
.PHONY: help demo test test-oldest test-matrix build lint generate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: build ## Publish, install and upgrade an example API in a sandbox; needs only Go
	go run ./examples/demo

# Tests mostly wait for servers, hence -parallel. GOGC reaches those too, and trades their memory for time.
# -count=1, because Go's test cache does not see the servers and binaries that tests run.
test: ## Run all tests, on real servers; narrow with PACKAGES=./solver TESTFLAGS='-run X'
	@assets=$$(bash .ci/tool kubernetes $(KUBERNETES_VERSION)) && set -x && \
		GOGC=300 KUBEBUILDER_ASSETS="$$assets" go test -count=1 -parallel=4 -timeout=30m $(TESTFLAGS) $(PACKAGES)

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

build: ## Build crdpm and crdpm-sandbox into bin/; the first build takes minutes
	go build -o bin/ ./cmd/...

lint: ## Run golangci-lint on all code, tests included
	@dir=$$(bash .ci/tool golangci-lint $(GOLANGCI_LINT_VERSION)) && set -x && \
		"$$dir/golangci-lint" run $(PACKAGES)

generate: ## Regenerate CRDs, deep copies and the example's releases
	go generate ./...
