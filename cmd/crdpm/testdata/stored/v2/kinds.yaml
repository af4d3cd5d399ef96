apiVersion: v1
items:
- apiVersion: crdpm.dev/v1alpha1
  kind: CrdExtension
  metadata:
    creationTimestamp: "2026-12-30T08:54:53Z"
    generation: 1
    name: teapots
    resourceVersion: "238"
    uid: 2aab7cdd-514b-4b00-9e75-df948706cad8
  spec:
    featureGates:
      Experimental: false
    guard: true
    interval: 10m
    mode: Manage
    source: oci://127.0.0.1:34979/apis/teapots
    upgradePolicy: Minimum
    version: v1.1.0
  status:
    channel: experimental
    conditions:
    - lastTransitionTime: "2026-12-30T08:54:56Z"
      message: v1.1.0 (experimental) is installed
      observedGeneration: 1
      reason: Installed
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-30T08:54:56Z"
      message: no object depends on an older API version
      observedGeneration: 1
      reason: Migrated
      status: "True"
      type: Migrated
    crds:
    - name: teapots.tea.example.com
      servedVersions:
      - v1
      - v1alpha1
      storedVersions:
      - v1
      version: v1.1.0
    digest: sha256:0cbcbe67fa3fc321dd94cc99ee176eaeccc7525396cba52c55f5d164bfac9fbc
    featureGates:
      gates:
      - count: 1
        name: Experimental
        objects:
        - Teapot cafe/breakfast
        open: false
      message: The move to the standard channel waits for the objects that use Experimental.
      standardIsFree: false
    observedGeneration: 1
    requires:
    - teapots
    version: v1.1.0
- apiVersion: crdpm.dev/v1alpha1
  kind: APIRequirement
  metadata:
    creationTimestamp: "2026-12-30T08:54:55Z"
    generation: 1
    name: waiter
    namespace: cafe
    resourceVersion: "240"
    uid: d4dbe914-7943-4865-91c8-fdd835fc788d
  spec:
    export: teapots
    resources:
    - kind: Teapot
      versions:
      - v1alpha1
  status:
    conditions:
    - lastTransitionTime: "2026-12-30T08:54:56Z"
      message: teapots v1.1.0 (experimental) is installed
      observedGeneration: 1
      reason: Satisfied
      status: "True"
      type: Ready
    observedGeneration: 1
kind: List
metadata:
  resourceVersion: ""
