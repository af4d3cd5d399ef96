apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    crdpm.dev/channel: experimental
    crdpm.dev/conversions: '{"format":1,"conversions":[{"crd":"teapots.tea.example.com","from":"v1","to":"v1","rules":[{"from":".spec.steepSeconds","to":".spec.brewSeconds"}]},{"crd":"teapots.tea.example.com","from":"v1","to":"v2","serveOld":true,"rules":[{"from":".spec.brewSeconds","to":".spec.steepSeconds","value":"self
      * 2","reverse":"self / 2"}]}]}'
    crdpm.dev/digest: sha256:d8ed444a4302763570bde8202fd9f1e4e3b581c50dfa2f2090b19f48393436a5
    crdpm.dev/format: "1"
    crdpm.dev/revision: "5"
    crdpm.dev/version: v4.0.0
  creationTimestamp: "2026-12-30T08:54:45Z"
  generation: 11
  labels:
    crdpm.dev/export: teapots
    crdpm.dev/guard: "true"
  name: teapots.tea.example.com
  resourceVersion: "280"
  uid: b1f9ea4a-3d7c-4cad-a65e-80f0f261ec84
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJnRENDQVNhZ0F3SUJBZ0lVVG5OeFd1QjhsUWkwTjhoL1VEb3l4eHJaelpVd0NnWUlLb1pJemowRUF3SXcKSXpFaE1COEdBMVVFQXhNWVkzSmtjRzBnWTI5dWRtVnljMmx2YmlCM1pXSm9iMjlyTUI0WERUSTJNVEl6TURBMwpOVFExTTFvWERUSTNNVEl6TURBNE5UUTFNMW93SXpFaE1COEdBMVVFQXhNWVkzSmtjRzBnWTI5dWRtVnljMmx2CmJpQjNaV0pvYjI5ck1Ga3dFd1lIS29aSXpqMENBUVlJS29aSXpqMERBUWNEUWdBRW1LU1J1VkFmMytJYk44R00KY3Nrd3VCQzRUbEN1eGZBZ3ljT0EwR1VBQkpNQVQrejNSdUY1eEMrQ2tSaW5Ld3BYOTRVTmJhS3dhc21TWkd5SwpXV0Y2QjZNNE1EWXdEZ1lEVlIwUEFRSC9CQVFEQWdlQU1CTUdBMVVkSlFRTU1Bb0dDQ3NHQVFVRkJ3TUJNQThHCkExVWRFUVFJTUFhSEJIOEFBQUV3Q2dZSUtvWkl6ajBFQXdJRFNBQXdSUUlnUlQxVzU4T3B0ekpFUWk2SEJpa0UKWVAwajhYMHlSeFB2bGg2d3oySEQzR1FDSVFDWlNqcWVDUDNaNUZ4aC9TSks4eTZlMUdpTnB6K01QalVJOXFaOQpPS0IxMHc9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
        url: https://127.0.0.1:38759/convert/teapots.tea.example.com/v2/aa565532e69bb77036d5
      conversionReviewVersions:
      - v1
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
    name: v2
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
              brewSeconds:
                description: SteepSeconds is how long the leaves stay in.
                format: int32
                maximum: 900
                minimum: 10
                type: integer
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
              milk:
                description: Milk says when the milk goes into the cup.
                enum:
                - First
                - Last
                type: string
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
              milk:
                description: Milk says when the milk goes into the cup.
                enum:
                - First
                - Last
                type: string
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
    served: false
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
  - v2
