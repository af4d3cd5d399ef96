apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    crdpm.dev/channel: experimental
    crdpm.dev/digest: sha256:888bbf431382b92bdbfdfff759a31615a18bd8330b988e0788a1c22b4a9ff9ef
    crdpm.dev/format: "1"
    crdpm.dev/revision: "1"
    crdpm.dev/version: v1.0.0
  creationTimestamp: "2026-12-30T08:54:45Z"
  generation: 1
  labels:
    crdpm.dev/export: teapots
    crdpm.dev/guard: "true"
  name: teapots.tea.example.com
  resourceVersion: "203"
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
        description: A Teapot keeps some cups of tea ready.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: TeapotSpec says what to brew.
            properties:
              celsius:
                default: 80
                description: Celsius is the temperature of the water.
                format: int32
                maximum: 100
                minimum: 50
                type: integer
              cups:
                default: 2
                description: Cups is how many cups to keep ready.
                format: int32
                maximum: 12
                minimum: 0
                type: integer
              steepSeconds:
                description: SteepSeconds is how long the leaves stay in.
                format: int32
                maximum: 900
                minimum: 10
                type: integer
              tea:
                description: Tea is the kind of leaf. A teapot does not brew coffee.
                enum:
                - Black
                - Green
                - Oolong
                - Herbal
                type: string
            required:
            - tea
            type: object
            x-kubernetes-validations:
            - message: green tea turns bitter above 85 degrees
              rule: self.tea != 'Green' || self.celsius <= 85
          status:
            description: TeapotStatus says what is in the pot.
            properties:
              cups:
                description: Cups is how many cups are ready.
                format: int32
                type: integer
            type: object
        required:
        - spec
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
    deprecated: true
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Teapot keeps some cups of tea ready.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: TeapotSpec says what to brew.
            properties:
              celsius:
                default: 80
                description: Celsius is the temperature of the water.
                format: int32
                maximum: 100
                minimum: 50
                type: integer
              cups:
                default: 2
                description: Cups is how many cups to keep ready.
                format: int32
                maximum: 12
                minimum: 0
                type: integer
              steepSeconds:
                description: SteepSeconds is how long the leaves stay in.
                format: int32
                maximum: 900
                minimum: 10
                type: integer
              tea:
                description: Tea is the kind of leaf. A teapot does not brew coffee.
                enum:
                - Black
                - Green
                - Oolong
                - Herbal
                type: string
            required:
            - tea
            type: object
            x-kubernetes-validations:
            - message: green tea turns bitter above 85 degrees
              rule: self.tea != 'Green' || self.celsius <= 85
          status:
            description: TeapotStatus says what is in the pot.
            properties:
              cups:
                description: Cups is how many cups are ready.
                format: int32
                type: integer
            type: object
        required:
        - spec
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
