apiVersion: v1
items:
- apiVersion: crdpm.dev/v1alpha1
  kind: APIDeployment
  metadata:
    creationTimestamp: "2026-12-31T12:55:08Z"
    generation: 2
    name: teapots
    resourceVersion: "260"
    uid: d5282bf0-3a80-46ec-be5d-6dc87dc9ae47
  spec:
    template:
      guard: true
      interval: 10m
      mode: Manage
      source: oci://127.0.0.1:39841/apis/teapots
      upgradePolicy: Minimum
      version: v1.1.0
    waves:
    - maxConcurrent: 1
      name: canary
      selector:
        matchLabels:
          ring: canary
      soak: 1ms
  status:
    channel: standard
    conditions:
    - lastTransitionTime: "2026-12-31T12:55:11Z"
      message: |-
        v1.1.0 (standard) is blocked by eu-1.
        eu-1: teapots is held:
          cafe/old needs teapots <1.1
          the CrdExtension allows only v1.1.0
        To resolve it, let the constraint of cafe/old allow v1.1.0.
      observedGeneration: 2
      reason: Blocked
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-31T12:55:11Z"
      message: |-
        v1.1.0 (standard) is blocked by eu-1.
        eu-1: teapots is held:
          cafe/old needs teapots <1.1
          the CrdExtension allows only v1.1.0
        To resolve it, let the constraint of cafe/old allow v1.1.0.
      observedGeneration: 2
      reason: Blocked
      status: "True"
      type: Stalled
    digest: sha256:0cbcbe67fa3fc321dd94cc99ee176eaeccc7525396cba52c55f5d164bfac9fbc
    done: 1/2
    members:
    - message: |-
        teapots is held:
          cafe/old needs teapots <1.1
          the CrdExtension allows only v1.1.0
        To resolve it, let the constraint of cafe/old allow v1.1.0.
      name: eu-1
      state: Blocked
      version: v1.0.0
      wave: canary
    - name: eu-2
      soak:
        since: "2026-12-31T12:55:10.204818Z"
        steadySince: "2026-12-31T12:55:10.093571Z"
      state: Done
      version: v1.1.0
      wave: canary
    observedGeneration: 2
    template: c0401ada13dcd5576358513f
    version: v1.1.0
    wave: canary
- apiVersion: crdpm.dev/v1alpha1
  kind: CrdExtension
  metadata:
    creationTimestamp: "2026-12-31T12:55:09Z"
    generation: 3
    labels:
      crdpm.dev/hub: 4aa9dff9-b1e4-4c60-abf5-246439df271c
    name: teapots
    resourceVersion: "259"
    uid: bf0f029d-4991-4077-aaf2-da6e7212bd70
  spec:
    channel: standard
    digest: sha256:888bbf431382b92bdbfdfff759a31615a18bd8330b988e0788a1c22b4a9ff9ef
    guard: true
    interval: 10m0s
    mode: Manage
    preview:
      channel: standard
      digest: sha256:0cbcbe67fa3fc321dd94cc99ee176eaeccc7525396cba52c55f5d164bfac9fbc
      spec:
        channel: standard
        digest: sha256:0cbcbe67fa3fc321dd94cc99ee176eaeccc7525396cba52c55f5d164bfac9fbc
        guard: true
        interval: 10m0s
        mode: Manage
        source: oci://127.0.0.1:39841/apis/teapots
        upgradePolicy: Minimum
        version: v1.1.0
      version: v1.1.0
    source: oci://127.0.0.1:39841/apis/teapots
    upgradePolicy: Minimum
    version: v1.0.0
  status:
    channel: standard
    conditions:
    - lastTransitionTime: "2026-12-31T12:55:10Z"
      message: v1.0.0 (standard) is installed
      observedGeneration: 3
      reason: Installed
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T12:55:10Z"
      message: no object depends on an older API version
      observedGeneration: 3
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
      version: v1.0.0
    digest: sha256:888bbf431382b92bdbfdfff759a31615a18bd8330b988e0788a1c22b4a9ff9ef
    observedGeneration: 3
    preview:
      installed:
        channel: standard
        version: v1.0.0
      message: |-
        teapots is held:
          cafe/old needs teapots <1.1
          the CrdExtension allows only v1.1.0
        To resolve it, let the constraint of cafe/old allow v1.1.0.
      observedGeneration: 3
      verdict: Blocked
    steadySince: "2026-12-31T12:55:10.093571Z"
    version: v1.0.0
kind: List
metadata:
  resourceVersion: ""
