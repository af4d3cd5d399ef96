# No target passes build flags of its own: each further set of flags costs a
# cold build of the Kubernetes libraries.

KUBERNETES_VERSION ?= 1.34.3
GOLANGCI_LINT_VERSION ?= 2.12.2
PACKAGES ?= ./...
TESTFLAGS ?=

.DEFAULT_GOAL := help
.PHONY: help demo test build lint generate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: build ## Publish, install and upgrade an example API in a sandbox; needs only Go
	go run ./examples/demo

# Tests mostly wait for servers, hence -parallel.
# -count=1, because Go's test cache does not see the servers and binaries that tests run.
test: ## Run all tests, on real servers; narrow with PACKAGES=./solver TESTFLAGS='-run X'
	@assets=$$(bash .ci/tool kubernetes $(KUBERNETES_VERSION)) && set -x && \
		KUBEBUILDER_ASSETS="$$assets" go test -count=1 -parallel=6 -timeout=30m $(TESTFLAGS) $(PACKAGES)

build: ## Build crdpm and crdpm-sandbox into bin/; the first build takes minutes
	go build -o bin/ ./cmd/...

lint: ## Run golangci-lint on all code, tests included
	@dir=$$(bash .ci/tool golangci-lint $(GOLANGCI_LINT_VERSION)) && set -x && \
		"$$dir/golangci-lint" run $(PACKAGES)

generate: ## Regenerate CRDs, deep copies and the example's releases
	go generate ./...
