apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    crdpm.dev/bridge: '{"format":1,"id":"v3.0.0-4","from":"v1.1.0","through":"v1","rules":[{"from":".spec.steepSeconds","to":".spec.brewSeconds"}]}'
    crdpm.dev/channel: experimental
    crdpm.dev/digest: sha256:4706d1976f2be7f465fbba37ee20522aa23f5024c51ea4b3508320a146fdd752
    crdpm.dev/format: "1"
    crdpm.dev/retired: (bridge),v1alpha1
    crdpm.dev/revision: "4"
    crdpm.dev/version: v3.0.0
  creationTimestamp: "2026-12-25T14:54:05Z"
  generation: 7
  labels:
    crdpm.dev/export: teapots
    crdpm.dev/guard: "true"
  name: teapots.tea.example.com
  resourceVersion: "251"
  uid: f617c61f-17ac-4935-8213-7af28c4382fa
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
    - description: crdpm.dev/fence/v1 d18bff37c5b31f9f
      jsonPath: .metadata.fenced
      name: Fenced
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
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
                x-kubernetes-validations:
                - message: cannot be set or changed now, because an upgrade of the
                    CRD is about to drop such values (crdpm.dev/fence/v1)
                  rule: "false"
              tea:
                type: string
            type: object
          status:
            properties:
              cups:
                type: integer
            type: object
        type: object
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
    - description: crdpm.dev/fence/v1 d18bff37c5b31f9f
      jsonPath: .metadata.fenced
      name: Fenced
      priority: 1
      type: string
    deprecated: true
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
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
                x-kubernetes-validations:
                - message: cannot be set or changed now, because an upgrade of the
                    CRD is about to drop such values (crdpm.dev/fence/v1)
                  rule: "false"
              tea:
                type: string
            type: object
          status:
            properties:
              cups:
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      scale:
        specReplicasPath: .spec.cups
        statusReplicasPath: .status.cups
      status: {}
status:
  acceptedNames:
    kind: Teapot
    listKind: TeapotList
    plural: teapots
    shortNames:
    - pot
    singular: teapot
  conditions:
  - lastTransitionTime: "2026-12-25T14:54:05Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2026-12-25T14:54:05Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1
