apiVersion: v1
items:
- apiVersion: crdpm.dev/v1alpha1
  kind: CrdExtension
  metadata:
    creationTimestamp: "2026-12-25T11:27:57Z"
    generation: 1
    name: teapots
    resourceVersion: "237"
    uid: 877fd63e-cea4-4bdc-a47a-00d793a5ff4c
  spec:
    channel: experimental
    featureGates:
      Experimental: false
    guard: true
    interval: 10m
    mode: Manage
    source: oci://127.0.0.1:44525/apis/teapots
    upgradePolicy: Minimum
    version: v1.1.0
  status:
    channel: experimental
    conditions:
    - lastTransitionTime: "2026-12-25T11:27:59Z"
      message: v1.1.0 (experimental) is installed
      observedGeneration: 1
      reason: Installed
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-25T11:27:59Z"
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
      - count: 0
        name: Experimental
        open: false
      message: 'No object uses a feature gate, and the move to the standard channel
        is free: set `channel: standard` in the CrdExtension.'
      standardIsFree: true
    observedGeneration: 1
    version: v1.1.0
- apiVersion: crdpm.dev/v1alpha1
  kind: APIRequirement
  metadata:
    creationTimestamp: "2026-12-25T11:27:57Z"
    generation: 1
    name: waiter
    namespace: cafe
    resourceVersion: "239"
    uid: bbafcf07-dc34-4190-9dd6-1acaf8920ba2
  spec:
    export: teapots
    resources:
    - kind: Teapot
      versions:
      - v1alpha1
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T11:27:59Z"
      message: teapots v1.1.0 (experimental) is installed
      observedGeneration: 1
      reason: Satisfied
      status: "True"
      type: Ready
    observedGeneration: 1
kind: List
metadata:
  resourceVersion: ""
