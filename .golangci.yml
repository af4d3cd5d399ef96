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
    - forbidigo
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
      - {path: _test\.go, linters: [bodyclose]} # it cannot see through must(), nor tell a stand-in's answer from a real one
      - {path-except: internal/engine/(planner|examine|clients|survey|check|audit)/, linters: [forbidigo]}

  settings:
    forbidigo:
      forbid:
        - {pattern: '^kube\.(Writer|Client|New)$', msg: what decides has only a Reader}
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

    # Imports between folders run one way: a folder may import only those whose rule comes after its own.
    # Each rule names the folders above it, which alone may import it, or else those below, which may not.
    depguard:
      rules:
        examples:
          files: [$all, "!${config-path}/examples/**"]
          deny: [{pkg: github.com/crdpm/crdpm/examples}]
        cmd:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**"]
          deny: [{pkg: github.com/crdpm/crdpm/cmd}]
        controller:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**"]
          deny: [{pkg: github.com/crdpm/crdpm/controller}]
        cluster:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/cluster/**"]
          deny: [{pkg: github.com/crdpm/crdpm/pkg/cluster}]
        engine:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/cluster/**", "!${config-path}/internal/engine/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine}]
        source:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/cluster/**", "!${config-path}/internal/{engine,source}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/source}]
        registry:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/cluster/**", "!${config-path}/internal/{engine,source}/**", "!${config-path}/registry/**"]
          deny: [{pkg: github.com/crdpm/crdpm/registry}]
        solver:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/cluster/**", "!${config-path}/internal/{engine,source}/**", "!${config-path}/registry/**", "!${config-path}/solver/**"]
          deny: [{pkg: github.com/crdpm/crdpm/solver}]
        catalog:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/cluster/**", "!${config-path}/internal/{engine,source,catalog}/**", "!${config-path}/registry/**", "!${config-path}/solver/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/catalog}]
        scan:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/cluster/**", "!${config-path}/internal/{engine,source,catalog,scan}/**", "!${config-path}/registry/**", "!${config-path}/solver/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/scan}]
        diff:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/{cluster,diff}/**", "!${config-path}/internal/{engine,source,catalog,scan}/**", "!${config-path}/registry/**", "!${config-path}/solver/**"]
          deny: [{pkg: github.com/crdpm/crdpm/pkg/diff}]
        bundle:
          files: [$all, "!${config-path}/examples/**", "!${config-path}/cmd/**", "!${config-path}/controller/**", "!${config-path}/pkg/{cluster,diff,bundle}/**", "!${config-path}/internal/{engine,source,catalog,scan,test}/**", "!${config-path}/registry/**", "!${config-path}/solver/**"]
          deny: [{pkg: github.com/crdpm/crdpm/pkg/bundle}]
        convert:
          files: ["!$test", "${config-path}/internal/{admission,kinds,manifest,store,upstream,proof,schema,text,parallel}/**", "${config-path}/pkg/{release,fieldpath,apis}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/convert}]
        admission:
          files: ["${config-path}/internal/{kinds,manifest,store,upstream,proof,schema,text,parallel}/**", "${config-path}/pkg/{release,fieldpath,apis}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/admission}]
        kinds:
          files: ["${config-path}/internal/{manifest,store,upstream,proof,schema,text,parallel}/**", "${config-path}/pkg/{release,fieldpath,apis}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/kinds}]
        manifest:
          files: ["${config-path}/internal/{store,upstream,proof,schema,text,parallel}/**", "${config-path}/pkg/{release,fieldpath,apis}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/manifest}]
        store:
          files: ["${config-path}/internal/{upstream,proof,schema,text,parallel}/**", "${config-path}/pkg/{release,fieldpath,apis}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/store}]
        upstream:
          files: ["${config-path}/internal/{proof,schema,text,parallel}/**", "${config-path}/pkg/{release,fieldpath,apis}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/upstream}]
        proof:
          files: ["${config-path}/internal/{schema,text,parallel}/**", "${config-path}/pkg/{release,fieldpath,apis}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/proof}]
        schema:
          files: ["${config-path}/pkg/{release,fieldpath,apis}/**", "${config-path}/internal/{text,parallel}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/schema}]
        release:
          files: ["${config-path}/pkg/{fieldpath,apis}/**", "${config-path}/internal/{text,parallel}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/pkg/release}]
        fieldpath:
          files: ["${config-path}/pkg/apis/**", "${config-path}/internal/{text,parallel}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/pkg/fieldpath}]
        apis:
          files: ["${config-path}/internal/{text,parallel}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/pkg/apis}]
        text:
          files: ["${config-path}/internal/parallel/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/text}]

        # So do those within the engine, where a rollout also knows nothing of the planner.
        engine-audit:
          files: ["${config-path}/internal/engine/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/audit$}]
        engine-planner:
          files: ["${config-path}/internal/{engine/rollout,engine/examine,engine/clients,engine/kube,engine/declared,engine/plan,engine/live,engine/progress}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/planner$}]
        engine-check:
          files: ["${config-path}/internal/engine/**", "!${config-path}/internal/engine/check/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/check$}]
        engine-rollout:
          files: ["${config-path}/internal/{engine/examine,engine/clients,engine/kube,engine/declared,engine/plan,engine/live,engine/progress}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/rollout$}]
        engine-examine:
          files: ["${config-path}/internal/{engine/clients,engine/kube,engine/declared,engine/plan,engine/live,engine/progress}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/examine$}]
        engine-finder:
          files: ["${config-path}/internal/{engine/kube,engine/declared,engine/plan,engine/live,engine/progress}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/clients$}]
        engine-kube:
          files: ["${config-path}/internal/{engine/declared,engine/plan,engine/live,engine/progress}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/kube$}]
        engine-declared:
          files: ["${config-path}/internal/{engine/plan,engine/live,engine/progress}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/declared$}]
        engine-plan:
          files: ["${config-path}/internal/{engine/live,engine/progress}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/plan$}]
        engine-live:
          files: ["${config-path}/internal/engine/progress/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/live$}]
        engine-decides-first:
          files: ["${config-path}/internal/engine/{planner,audit}/**"]
          deny: [{pkg: github.com/crdpm/crdpm/internal/engine/rollout, desc: the planner and the audit change nothing}]
        engine-clients:
          files: ["${config-path}/internal/engine/**", "!${config-path}/internal/engine/kube/**"]
          deny: [{pkg: k8s.io/client-go/rest}, {pkg: k8s.io/client-go/dynamic}, {pkg: k8s.io/client-go/metadata}, {pkg: k8s.io/client-go/discovery}, {pkg: k8s.io/client-go/kubernetes}]
        engine-values:
          files: ["${config-path}/internal/engine/{live,plan}/**", "!$test"]
          deny: [{pkg: time$, desc: values have no clock}, {pkg: context$, desc: values have no clock}]

        sandbox:
          files: ["${config-path}/cmd/crdpm-sandbox/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/cmd/crdpm/, desc: imports run downward}
        pure-solver:
          files: ["${config-path}/solver/**", "!$test"]
          deny:
            - {pkg: os$, desc: the solver does no I/O}
            - {pkg: net/http, desc: the solver does no I/O}
            - {pkg: k8s.io/client-go, desc: the solver has no Kubernetes client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the solver has no Kubernetes client}
        pure-waves:
          files: ["${config-path}/controller/internal/waves/**"]
          deny:
            - {pkg: context$, desc: the hub's decision does no I/O}
            - {pkg: k8s.io/client-go, desc: the hub's decision has no client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the hub's decision has no client}
        # This covers every package that crdpm could link, since depguard sees direct imports only.
        small-crdpm:
          files: [$all, "!$test", "!${config-path}/{cmd/crdpm-sandbox,internal/sandbox,internal/test}/**"]
          deny:
            - {pkg: github.com/crdpm/crdpm/internal/sandbox, desc: embedded servers stay out of crdpm}
            - {pkg: github.com/crdpm/crdpm/internal/test/, desc: embedded servers stay out of crdpm}
            - {pkg: go.etcd.io/etcd, desc: embedded servers stay out of crdpm}
            - {pkg: github.com/google/go-containerregistry/pkg/registry, desc: embedded servers stay out of crdpm}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/envtest, desc: embedded servers stay out of crdpm}
