version: "2"

run:
  tests: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/crdpm/crdpm]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    generated: strict
    presets: [std-error-handling] # Close, Flush, Fprint*, os.Remove
    rules:
      - {path: _test\.go, linters: [misspell]} # tests feed in misspelt input

  settings:
    govet:
      enable: [nilness, unusedwrite]
    modernize:
      disable:
        - omitzero # controller-gen reads omitempty as "optional"
        - stringsbuilder # a few short strings read better with +=
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: early-return
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: var-declaration

    # Imports run downward only:
    #   examples, cmd, controller, pkg/cluster, registry, solver, the rest of pkg and internal.
    # Each rule names a layer, and keeps everything below it from importing it.
    depguard:
      rules:
        below-examples:
          files: [$all, "!${config-path}/examples/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/examples, desc: imports run downward}
        below-cmd:
          files: [$all, "!${config-path}/{examples,cmd}/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/cmd, desc: imports run downward}
        below-crdpm:
          files: ["${config-path}/cmd/crdpm-sandbox/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/cmd/crdpm/, desc: imports run downward}
        below-controller:
          files: [$all, "!${config-path}/{examples,cmd,controller}/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/controller, desc: imports run downward}
        below-cluster:
          files: [$all, "!${config-path}/{examples,cmd,controller,pkg/cluster}/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/pkg/cluster, desc: imports run downward}
        below-registry:
          files: [$all, "!${config-path}/{examples,cmd,controller,pkg/cluster,internal/source,registry}/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/registry, desc: imports run downward}
        below-solver:
          files: [$all, "!${config-path}/{examples,cmd,controller,pkg/cluster,registry,solver}/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/solver, desc: imports run downward}
        pure-solver:
          files: ["${config-path}/solver/**", "!$test"]
          deny:
            - {pkg: os$, desc: the solver does no I/O}
            - {pkg: net/http, desc: the solver does no I/O}
            - {pkg: k8s.io/client-go, desc: the solver has no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the solver has no Kubernetes client}
        # This covers every package that crdpm could link, since depguard sees direct imports only.
        small-crdpm:
          files: [$all, "!$test", "!${config-path}/{cmd/crdpm-sandbox,internal/sandbox,internal/test/testenv}/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/internal/sandbox, desc: embedded servers stay out of crdpm}
            - {pkg: github.com/crdpm/crdpm/internal/test/testenv, desc: embedded servers stay out of crdpm}
            - {pkg: go.etcd.io/etcd, desc: embedded servers stay out of crdpm}
            - {pkg: github.com/google/go-containerregistry/pkg/registry, desc: embedded servers stay out of crdpm}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/envtest, desc: embedded servers stay out of crdpm}
