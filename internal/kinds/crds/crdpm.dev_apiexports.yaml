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
              channels:
                description: 'Channels are the editions of the release: one or both.'
                minProperties: 1
                properties:
                  experimental:
                    description: Experimental is the edition with everything, including
                      what may yet change.
                    properties:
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
              version:
                description: Version is the release's semantic version, such as v1.4.0.
                maxLength: 64
                minLength: 1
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
