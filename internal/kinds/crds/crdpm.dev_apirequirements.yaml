---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    crdpm.dev/kinds-version: v0.2.0
  name: apirequirements.crdpm.dev
spec:
  group: crdpm.dev
  names:
    categories:
    - crdpm
    kind: APIRequirement
    listKind: APIRequirementList
    plural: apirequirements
    shortNames:
    - apireq
    singular: apirequirement
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.export
      name: Export
      type: string
    - jsonPath: .spec.minVersion
      name: Minimum
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          APIRequirement says what an implementation needs of an export. It ships in
          the implementation's chart in place of the CRDs. While it is satisfied, no
          release is installed that would break it.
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
            description: APIRequirementSpec is a set of needs, all of which must hold.
            properties:
              channel:
                description: Channel, if experimental, demands that channel. Standard
                  is met by either.
                enum:
                - standard
                - experimental
                maxLength: 16
                type: string
              constraint:
                description: Constraint rules out further releases, as in "<1.5.0,
                  !=1.2.0".
                maxLength: 256
                type: string
              export:
                description: Export is the name of the API, and of its CrdExtension.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              minVersion:
                description: MinVersion is the lowest release that will do. Later
                  majors meet it too.
                maxLength: 64
                type: string
              resources:
                description: Resources are the kinds that the implementation uses.
                items:
                  description: RequiredResource is a kind, of which one served version
                    must declare every field.
                  properties:
                    fields:
                      description: Fields are paths such as ".spec.rules[].timeouts".
                      items:
                        maxLength: 512
                        type: string
                      maxItems: 1024
                      type: array
                    group:
                      description: Group is needed only where the export has the kind
                        in several groups.
                      maxLength: 253
                      pattern: ^[-a-z0-9.]*$
                      type: string
                    kind:
                      description: Kind is the resource's kind, such as HTTPRoute.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    optional:
                      description: Optional lets the kind be absent. Where it is served,
                        it must still fit.
                      type: boolean
                    versions:
                      description: Versions are the API versions that will do, any
                        one of them. Unset, all do.
                      items:
                        maxLength: 63
                        pattern: ^[a-z][-a-z0-9]*$
                        type: string
                      maxItems: 16
                      type: array
                  required:
                  - kind
                  type: object
                maxItems: 128
                type: array
            required:
            - export
            type: object
          status:
            default:
              observedGeneration: -1
            description: APIRequirementStatus says whether the cluster's CRDs satisfy
              the requirement.
            properties:
              brokenUnder:
                description: |-
                  BrokenUnder is set from when the requirement stops holding until it holds
                  again. It is a hash of the version, channel and digest that its CrdExtension asked for at the start of that.
                maxLength: 64
                type: string
              conditions:
                description: |-
                  Conditions hold Ready, which is true while the live CRDs satisfy the
                  requirement, and Reconciling and Stalled while they are true.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  is about.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
