apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    crdpm.dev/bridge: '{"format":2,"id":"AYWFHNE5NA","to":{"version":"v3.0.0","channel":"experimental"},"conversion":"2a46a44412320ff7","through":"v1","storage":"v1","stage":"Converting","door":"zz-crdpm-jmbzexdc3a-2","claimSeconds":3,"since":"245","old":"KLUv/WTOEQUiAHpDYAso8JCGDeId7U2paOdjt82+7xKGLkI70fvfQQH+YJaB1sDAS2hYHBanKqQAqwCsAOveq7D5rYs1sga1EIbusN0nyxCm9ViEkd0n7hRr0cBVZBguU62957t2h6wimI6PNPJXMU/YYEIF1TQzluSrdm/MtTwXid44LSyZ7tTDcJcnG/3Cg+WSb5TOkw1K0jvUNzIMuT2Ebxgjt1+CzZq+AiVyyWWqm3KInygIVGgwQWLfWGYsqc0j6BB1rDnPn+sl0yfunCchJrnkG93MsLAkL1PsPsmMiN4oTqU1ab9JqyQO/Ebps06sNzqB22AtGumtqT38A5vt6sRaNFgjN/9huENu1TweY+/VQr2KtbRvmGPcmVVI0YaxgiIBBcgqVGSFaZWDtEqSp5KQVa6Zj9xjfBcgNQ1epnodVFPH3Wv0VhHk1AGi2LE+eXKwY/0eyvUy5KC02tc0DDmYanCEpNEK4nAs3LojuDBmFd4xCGvR4H3Y6BfukKLNWqRVPH9LJ7g0CVm2mIQ8ub9bkCclSBeCn2EYQow75LPUKIENRr+QYZhWSfQV+oYw0Iz8iX6xRZGWoVO0vzlP5SKb9UGebHZKQVpYsnn7PNkeWoV8BkHJUs1eshQEyVJNnsrDgAGsKasNYrBIe+2hPJWHAquaPA8PEEs2r1EZtMnzELFkr6fMU54cQKBX5ZKtjWNMnnSHvFe5t2Lg716re2veCif4KV5H+sa4eyBrbI1gIFOUA5WLhJhkhXTH+ssi5JIUyFtdc56LVnTXnvKclzIaaUshJq3R5jeq4g413poOkWjvVFLfy/iCvqJ5i024CUuXqVYpaZ5KpYHeuJFLRlonsCK12ilkLPmliPNUHo/zVO60WVPICltbK8m/gzxhgQj8hD0U3bvVA3nd6/0dJJnf5MkCEXgAEXh4eBYIN2xAAQLwAADUd4NZ5/VcUksnDvz+uj+exCFDnkrlIpc+3BnkCYCEIAACIDAImVkHvtJb7Fy22o6uaxa6dX9MRXp7HYhFjAoUCbuk4UfaKQVBxpUA9HSyu4d7wekWvhkorAYK42GNEeCbcE4h9EKIhBzQQ7Sy7xAIFHAh2yBCpCZuxR4O/H9B4YQDPFA0YXH0utSKMrogr02KLzYeIa/eTGOVMoBFA4aYIYLDOIwg+MLjM1AyFG96dGaylawiNpjm1WtaFOQ/jKMbcH/tAgPMAFlEbCf03xjLgIhReD7fuh/+Q2EED5ErgpaLQzUZCU4i2Ljnm76iBrCAGeCRSdAN4/UliHlOaDAFOLk4CSl0gh0qMAodzvDCD6Q84zDEM2ZjhgeJA5mBadfbK+ENLMc9MxjAPYE2YViOMrxcMFP9UH/UDQQ0rkgQx3FSYM614ygDuGCAMdJ63sF5wwsHaA1IVLyKhw2UbC0OixAjVlbdLGnl9dhMwmuNGIP8839kqCtFK7RhGhQLUoA9GYqLAg=="}'
    crdpm.dev/channel: experimental
    crdpm.dev/digest: sha256:0cbcbe67fa3fc321dd94cc99ee176eaeccc7525396cba52c55f5d164bfac9fbc
    crdpm.dev/format: "1"
    crdpm.dev/heartbeat: ""
    crdpm.dev/revision: "3"
    crdpm.dev/version: v1.1.0
  creationTimestamp: "2026-12-30T08:54:45Z"
  generation: 7
  labels:
    crdpm.dev/export: teapots
    crdpm.dev/guard: "true"
  name: teapots.tea.example.com
  resourceVersion: "247"
  uid: b1f9ea4a-3d7c-4cad-a65e-80f0f261ec84
spec:
  conversion:
    strategy: None
  group: tea.example.com
  names:
    kind: Teapot
    listKind: TeapotList
    plural: teapots
    shortNames:
    - pot
    singular: teapot
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.tea
      name: Tea
      type: string
    - jsonPath: .spec.celsius
      name: Celsius
      type: integer
    - jsonPath: .spec.cups
      name: Cups
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          crdpmUndo:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              brewSeconds:
                type: integer
              celsius:
                default: 80
                type: integer
              cups:
                default: 2
                type: integer
              milk:
                type: string
              steepSeconds:
                type: integer
              tea:
                type: string
            type: object
          status:
            properties:
              cups:
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'crdpm is converting the objects of this kind, and refuses writes
            until that ends: retry shortly'
          rule: "false"
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.cups
        statusReplicasPath: .status.cups
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.tea
      name: Tea
      type: string
    - jsonPath: .spec.celsius
      name: Celsius
      type: integer
    - jsonPath: .spec.cups
      name: Cups
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          crdpmUndo:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              brewSeconds:
                type: integer
              celsius:
                default: 80
                type: integer
              cups:
                default: 2
                type: integer
              milk:
                type: string
              steepSeconds:
                type: integer
              tea:
                type: string
            type: object
          status:
            properties:
              cups:
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'crdpm is converting the objects of this kind, and refuses writes
            until that ends: retry shortly'
          rule: "false"
    served: true
    storage: false
    subresources:
      scale:
        specReplicasPath: .spec.cups
        statusReplicasPath: .status.cups
      status: {}
  - name: zz-crdpm-jmbzexdc3a-2
    schema:
      openAPIV3Schema:
        properties:
          crdpmUndo:
            type: string
        required:
        - crdpmUndo
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: false
status:
  acceptedNames:
    kind: Teapot
    listKind: TeapotList
    plural: teapots
    shortNames:
    - pot
    singular: teapot
  conditions:
  - lastTransitionTime: "2026-12-30T08:54:46Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-30T08:54:46Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1
