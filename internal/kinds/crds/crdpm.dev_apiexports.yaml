---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: apiexports.crdpm.dev
spec:
  group: crdpm.dev
  names:
    kind: APIExport
    listKind: APIExportList
    plural: apiexports
    singular: apiexport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          APIExport describes one release of a set of CRDs. It is a file in the
          publisher's repository, read by `crdpm publish`, and is never put in a cluster.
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
            description: APIExportSpec is the content of a release.
            properties:
              allowBreaking:
                description: AllowBreaking lets single reviewed changes through the
                  compatibility gate.
                items:
                  description: AllowedBreak names the place of a breaking change,
                    as `crdpm publish` and `crdpm diff` print it.
                  properties:
                    apiVersion:
                      description: APIVersion is such as v1. Without it, a path stands
                        for that field in every version.
                      maxLength: 63
                      type: string
                    crd:
                      description: CRD is its name, such as widgets.example.com.
                      maxLength: 253
                      minLength: 1
                      type: string
                    path:
                      description: Path is the field. Without it, the entry is for
                        a change outside the schema, such as a removed version.
                      maxLength: 1024
                      type: string
                    reason:
                      description: Reason is published with the release, and `crdpm
                        show` prints it.
                      maxLength: 1024
                      minLength: 1
                      type: string
                  required:
                  - crd
                  - reason
                  type: object
                maxItems: 1024
                type: array
              channels:
                description: 'Channels are the editions of the release: one or both.'
                minProperties: 1
                properties:
                  experimental:
                    description: Experimental is the edition with everything, including
                      what may yet change.
                    properties:
                      kubernetes:
                        description: Kubernetes stands in for the release's own constraint.
                        maxLength: 256
                        type: string
                      paths:
                        description: Paths are files and folders of manifests, relative
                          to this file.
                        items:
                          minLength: 1
                          type: string
                        minItems: 1
                        type: array
                    required:
                    - paths
                    type: object
                  standard:
                    description: Standard is the edition that stays compatible.
                    properties:
                      kubernetes:
                        description: Kubernetes stands in for the release's own constraint.
                        maxLength: 256
                        type: string
                      paths:
                        description: Paths are files and folders of manifests, relative
                          to this file.
                        items:
                          minLength: 1
                          type: string
                        minItems: 1
                        type: array
                    required:
                    - paths
                    type: object
                type: object
              conversions:
                description: Conversions say how fields have moved, so that an upgrade
                  can move them in stored objects.
                items:
                  description: Conversion says how the fields of a CRD move, so that
                    stored objects can follow.
                  properties:
                    crd:
                      description: CRD is the definition's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    from:
                      description: From is the API version that has the old fields.
                      maxLength: 63
                      pattern: ^[a-z][-a-z0-9]*$
                      type: string
                    rules:
                      description: Rules apply in order, each to the result of those
                        before it.
                      items:
                        description: ConversionRule moves one field, if it is there.
                        properties:
                          from:
                            description: From is the old path, such as ".spec.rules[].tls".
                            maxLength: 512
                            type: string
                          reverse:
                            description: Reverse is CEL that makes the old value of
                              the new. With serveOld, a value needs it.
                            maxLength: 4096
                            type: string
                          to:
                            description: To is the new path. It leads through the
                              same lists and maps.
                            maxLength: 512
                            type: string
                          value:
                            description: Value is CEL that makes the new value of
                              the old, which is self.
                            maxLength: 4096
                            type: string
                        required:
                        - from
                        - to
                        type: object
                      maxItems: 128
                      type: array
                    serveOld:
                      description: ServeOld keeps serving the old API version, through
                        the controller's conversion webhook.
                      type: boolean
                    to:
                      description: To is the API version that has the new ones. It
                        may be the same.
                      maxLength: 63
                      pattern: ^[a-z][-a-z0-9]*$
                      type: string
                  required:
                  - crd
                  - from
                  - to
                  type: object
                maxItems: 64
                type: array
              featureGates:
                description: |-
                  FeatureGates name parts of the experimental channel. Whatever else it has
                  beyond the standard channel falls under the gate Experimental.
                items:
                  description: |-
                    FeatureGate names a part of the experimental channel, so that a cluster's
                    owner can open or close it by itself. Entries of one name make one gate.
                  properties:
                    crd:
                      description: CRD is the name of a definition in the experimental
                        channel.
                      maxLength: 253
                      type: string
                    name:
                      description: Name is the gate's, such as HTTPRouteRetry.
                      maxLength: 63
                      type: string
                    paths:
                      description: Paths are its fields, such as ".spec.rules[].retry".
                        Without any, it is the whole CRD.
                      items:
                        maxLength: 1024
                        type: string
                      maxItems: 64
                      type: array
                  required:
                  - crd
                  - name
                  type: object
                maxItems: 256
                type: array
              kubernetes:
                description: Kubernetes constrains the server's version, as in ">=1.30".
                maxLength: 256
                type: string
              requires:
                description: Requires is what the release needs of other exports.
                items:
                  description: Dependency is what a release needs of another export.
                  properties:
                    channel:
                      description: Channel, if experimental, demands that channel.
                        Standard is met by either.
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
                      description: MinVersion is the lowest release that will do.
                        Later majors meet it too.
                      maxLength: 64
                      type: string
                    resources:
                      description: Resources are the kinds that the implementation
                        uses.
                      items:
                        description: RequiredResource is a kind, of which one served
                          version must declare every field.
                        properties:
                          fields:
                            description: Fields are paths such as ".spec.rules[].timeouts".
                            items:
                              maxLength: 512
                              type: string
                            maxItems: 1024
                            type: array
                          group:
                            description: Group is needed only where the export has
                              the kind in several groups.
                            maxLength: 253
                            pattern: ^[-a-z0-9.]*$
                            type: string
                          kind:
                            description: Kind is the resource's kind, such as HTTPRoute.
                            maxLength: 63
                            pattern: ^[A-Za-z][-A-Za-z0-9]*$
                            type: string
                          optional:
                            description: Optional lets the kind be absent. Where it
                              is served, it must still fit.
                            type: boolean
                          versions:
                            description: Versions are the API versions that will do,
                              any one of them. Unset, all do.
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
                    source:
                      description: Source suggests where to get it. Only a CrdExtension
                        decides that.
                      maxLength: 1024
                      type: string
                  required:
                  - export
                  type: object
                maxItems: 64
                type: array
              retracts:
                description: |-
                  Retracts are releases that should not be installed. Only those of the
                  highest release that is no pre-release count, so each repeats the list.
                items:
                  description: Retraction withdraws a release.
                  properties:
                    reason:
                      description: Reason is told to whoever would otherwise get it.
                      maxLength: 256
                      type: string
                    version:
                      description: Version is the release.
                      maxLength: 64
                      type: string
                  required:
                  - version
                  type: object
                maxItems: 256
                type: array
              version:
                description: Version is the release's semantic version, such as v1.4.0.
                maxLength: 64
                minLength: 1
                type: string
              versionAnnotation:
                description: |-
                  VersionAnnotation is the annotation in which the publisher's own manifests
                  note their release. It identifies CRDs that something else installed.
                maxLength: 317
                type: string
            required:
            - channels
            - version
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
