---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    crdpm.dev/kinds-version: v0.2.0
  name: crdextensions.crdpm.dev
spec:
  group: crdpm.dev
  names:
    categories:
    - crdpm
    kind: CrdExtension
    listKind: CrdExtensionList
    plural: crdextensions
    shortNames:
    - crdext
    singular: crdextension
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.channel
      name: Channel
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.source
      name: Source
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          CrdExtension says where the export of the same name comes from, and which of
          its releases the cluster's owner allows. Deleting it uninstalls nothing.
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
            description: CrdExtensionSpec is what the cluster's owner decides about
              an export.
            properties:
              accept:
                description: |-
                  Accept lists what need not block a release: losses of stored data, whose
                  objects are backed up first, and API versions that go while they are in use.
                items:
                  description: AcceptedLoss lifts the block for one path of one CRD
                    and all below it, or for one of its API versions.
                  properties:
                    apiVersion:
                      description: APIVersion, such as "v1alpha2", may stop being
                        served although it is in use.
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    crd:
                      description: CRD is the definition's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    path:
                      description: Path is the field, such as ".spec.rules[].retry".
                      maxLength: 1024
                      minLength: 1
                      type: string
                    version:
                      description: Version, if set, is the only release for which
                        the loss is accepted.
                      maxLength: 64
                      type: string
                  required:
                  - crd
                  type: object
                  x-kubernetes-validations:
                  - message: give either path or apiVersion
                    rule: has(self.path) != has(self.apiVersion)
                maxItems: 256
                type: array
              adopt:
                description: Adopt takes over CRDs that something else installed,
                  at the release that they are at.
                type: boolean
              applyPolicies:
                description: ApplyPolicies also applies the admission policies that
                  the release carries.
                type: boolean
              approvedPlan:
                description: ApprovedPlan is the id of the plan that may be applied
                  in the mode Manual.
                maxLength: 128
                type: string
              assumeInstalled:
                description: AssumeInstalled is the release of such CRDs, where nothing
                  else identifies them.
                properties:
                  channel:
                    description: Channel is its channel. Unset, the CRDs' fields tell.
                    enum:
                    - standard
                    - experimental
                    maxLength: 16
                    type: string
                  version:
                    description: Version is the release, such as v1.1.0.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - version
                type: object
              channel:
                description: |-
                  Channel is the channel to install. With auto, the experimental one is
                  chosen only where a requirement needs it, and is then never left.
                  Unset, it is the installed channel, or else standard.
                enum:
                - standard
                - experimental
                - auto
                maxLength: 16
                type: string
              conversionWebhook:
                description: ConversionWebhook is where this cluster runs the publisher's
                  conversion webhook.
                properties:
                  caBundle:
                    description: CABundle signs the webhook's certificate. Unset,
                      the one in the live CRD is kept.
                    format: byte
                    maxLength: 65536
                    type: string
                  service:
                    description: Service is the webhook's, in this cluster.
                    properties:
                      name:
                        description: Name is the Service's.
                        maxLength: 63
                        minLength: 1
                        type: string
                      namespace:
                        description: Namespace is the Service's.
                        maxLength: 63
                        minLength: 1
                        type: string
                      path:
                        description: Path is that of the requests. Unset, it is the
                          published one.
                        maxLength: 1024
                        type: string
                      port:
                        description: Port is the Service's. Unset, it is the published
                          one.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                    required:
                    - name
                    - namespace
                    type: object
                  url:
                    description: URL is the webhook's address, where it runs elsewhere.
                    maxLength: 2048
                    pattern: ^https://
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give either service or url
                  rule: has(self.service) != has(self.url)
              conversions:
                description: Conversions say how fields have moved. Those of a CRD
                  stand in for all that its publisher gives.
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
              crds:
                description: CRDs narrows each release to some of its CRDs, for a
                  source that also bundles another's API.
                properties:
                  exclude:
                    description: Exclude drops those that match.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 256
                    type: array
                  include:
                    description: Include, if set, keeps only the CRDs that match.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 256
                    type: array
                type: object
              digest:
                description: Digest, if set, is the one that the release which version
                  pins must have, or else it is not installed.
                maxLength: 256
                type: string
              featureGates:
                additionalProperties:
                  type: boolean
                description: |-
                  FeatureGates open and close parts of the experimental channel, by name. An
                  admission policy denies new uses of those that are false. The others are open.
                maxProperties: 256
                type: object
              git:
                description: Git is for a source that is a Git repository.
                properties:
                  experimental:
                    description: Experimental is the same for the experimental channel,
                      which a tag may lack.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 32
                    type: array
                  patches:
                    description: Patches add what the project's installer adds to
                      those files, such as a conversion webhook.
                    items:
                      description: CRDPatch changes some CRDs of some releases.
                      properties:
                        crds:
                          description: CRDs are globs on their names.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        merge:
                          description: Merge is a JSON merge patch of the manifest.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          description: Version is a constraint on the releases. Unset,
                            all are patched.
                          maxLength: 256
                          type: string
                      required:
                      - crds
                      - merge
                      type: object
                    maxItems: 32
                    type: array
                  secretRef:
                    description: SecretRef names a Secret with username and password,
                      or for SSH with identity and known_hosts. It may also have ca.crt.
                    properties:
                      name:
                        description: Name is the Secret's.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  standard:
                    description: Standard lists folders or files. At each tag, the
                      first that holds CRDs is the standard channel.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 32
                    type: array
                  tagPrefix:
                    description: TagPrefix is what tags have before the version, such
                      as "client/".
                    maxLength: 128
                    type: string
                type: object
              groups:
                description: Groups are the API groups that the export may ship. Unset,
                  it may ship any but crdpm.dev.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  type: string
                maxItems: 256
                type: array
              guard:
                default: true
                description: Guard has the cluster deny deleting the CRDs, and changing
                  them other than through crdpm.
                type: boolean
              helm:
                description: Helm is for a source that is a chart, and for a path
                  of a Git repository that holds one.
                properties:
                  namespace:
                    description: Namespace is what they see as its namespace. Unset,
                      it is default.
                    maxLength: 63
                    type: string
                  releaseName:
                    description: ReleaseName is what the templates see as the release's
                      name. Unset, it is the chart's name.
                    maxLength: 53
                    type: string
                  secretRef:
                    description: |-
                      SecretRef names a Secret with username and password, or for a registry one of the type
                      kubernetes.io/dockerconfigjson. It may also have ca.crt.
                    properties:
                      name:
                        description: Name is the Secret's.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  values:
                    description: Values override the chart's own.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              ignoreRequirements:
                description: IgnoreRequirements are only judged too. Each is a namespace/name.
                items:
                  maxLength: 317
                  pattern: ^[-a-z0-9]+/[-a-z0-9.]+$
                  type: string
                maxItems: 1024
                type: array
              interval:
                default: 10m
                description: Interval is how often the controller looks for new releases.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
              mode:
                default: Manage
                description: |-
                  Mode says who decides. Manage installs the selection, Manual does so once
                  approvedPlan names it, and Observe only judges what something else installed.
                  With Preview the CrdExtension counts as absent, but for its preview.
                enum:
                - Manage
                - Manual
                - Observe
                - Preview
                maxLength: 16
                type: string
              preview:
                description: Preview has the controller judge a release in status.preview,
                  and changes nothing else.
                properties:
                  channel:
                    description: Channel is its channel. Unset, spec.channel decides.
                    enum:
                    - standard
                    - experimental
                    maxLength: 16
                    type: string
                  digest:
                    description: Digest, if set, is the one that the release must
                      have.
                    maxLength: 256
                    type: string
                  spec:
                    description: Spec, if set, is a whole spec by which the release
                      is judged, in place of this one.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: Version is the release, such as v1.3.0.
                    maxLength: 64
                    minLength: 1
                    type: string
                required:
                - version
                type: object
              registry:
                description: Registry is how the source is reached.
                properties:
                  caSecretRef:
                    description: CASecretRef names a Secret whose ca.crt signs the
                      registry's certificate.
                    properties:
                      name:
                        description: Name is the Secret's.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  plainHTTP:
                    description: PlainHTTP does without TLS.
                    type: boolean
                  pullSecretRef:
                    description: PullSecretRef names a Secret of the type kubernetes.io/dockerconfigjson.
                    properties:
                      name:
                        description: Name is the Secret's.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                type: object
              releases:
                description: Releases is what the owner knows of the releases. It
                  is no part of their digests.
                properties:
                  needs:
                    description: Needs says which Kubernetes the releases need. The
                      first entry that fits a release counts.
                    items:
                      description: KubernetesNeed is the Kubernetes that some releases
                        need.
                      properties:
                        channel:
                          description: Channel narrows the entry to one channel.
                          enum:
                          - standard
                          - experimental
                          maxLength: 16
                          type: string
                        kubernetes:
                          description: Kubernetes is a constraint on the server's
                            version.
                          maxLength: 256
                          type: string
                        version:
                          description: Version is a constraint on the releases.
                          maxLength: 256
                          type: string
                      required:
                      - kubernetes
                      - version
                      type: object
                    maxItems: 64
                    type: array
                  skip:
                    description: Skip lists constraints, such as "<1.0.0". A version
                      that meets any of them is passed over.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 256
                    type: array
                  versionAnnotation:
                    description: VersionAnnotation is the annotation in which the
                      project's CRDs note their release.
                    maxLength: 317
                    type: string
                type: object
              requirementNamespaceSelector:
                description: |-
                  RequirementNamespaceSelector picks the namespaces whose requirements steer
                  the selection. Those of the others are only judged. Unset, all steer.
                properties:
                  matchExpressions:
                    description: MatchExpressions must all hold too.
                    items:
                      description: LabelExpression tests one label.
                      properties:
                        key:
                          description: Key is the label.
                          maxLength: 317
                          type: string
                        operator:
                          description: Operator relates the label to the values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          maxLength: 16
                          type: string
                        values:
                          description: Values are for In and NotIn.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 1024
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 64
                    type: array
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      type: string
                    description: MatchLabels are labels that a namespace must have.
                    maxProperties: 64
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              rollbackFrom:
                description: |-
                  RollbackFrom lets version pin a release below the installed one. It has
                  effect only while it is the installed version, such as v1.3.0.
                maxLength: 64
                type: string
              source:
                description: |-
                  Source is where the releases come from: oci://HOST/REPOSITORY with releases or with a chart,
                  the URL of a Git repository, or a chart of a chart repository as helm+https://HOST/PATH/CHART.
                maxLength: 1024
                minLength: 1
                type: string
              suspend:
                description: Suspend stops every write for this export. Requirements
                  are still judged.
                type: boolean
              upgradePolicy:
                default: Minimum
                description: |-
                  UpgradePolicy chooses among the releases that suit everyone: the lowest,
                  the newest patch of the lowest minor, or the highest.
                enum:
                - Minimum
                - LatestPatch
                - Latest
                maxLength: 16
                type: string
              verify:
                description: Verify, if set, rules out every release that is not signed
                  as it says.
                properties:
                  keyless:
                    description: Keyless are identities that sign with certificates
                      from Sigstore.
                    items:
                      description: Identity is whom a signing certificate names.
                      properties:
                        issuer:
                          description: Issuer is the URL of the OIDC provider.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        subject:
                          description: Subject is the e-mail address or URI of the
                            signer.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        subjectRegexp:
                          description: |-
                            SubjectRegexp must match the whole subject. It is for a workflow whose URI
                            ends in the tag of each release.
                          maxLength: 1024
                          minLength: 1
                          type: string
                      required:
                      - issuer
                      type: object
                      x-kubernetes-validations:
                      - message: give either subject or subjectRegexp
                        rule: has(self.subject) != has(self.subjectRegexp)
                    maxItems: 16
                    minItems: 1
                    type: array
                  publicKeys:
                    description: PublicKeys are ECDSA, RSA or Ed25519 keys, each in
                      PEM.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 16
                    minItems: 1
                    type: array
                  trustedRoot:
                    description: |-
                      TrustedRoot is the text of the trusted_root.json of the Sigstore instance
                      that vouches for those identities. It is never fetched.
                    maxLength: 131072
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give publicKeys or keyless, or leave verify out
                  rule: has(self.publicKeys) || has(self.keyless)
                - message: keyless and trustedRoot go together
                  rule: has(self.keyless) == has(self.trustedRoot)
              version:
                description: |-
                  Version constrains the release, as in ">=1.1.0 <2". A three-part version
                  is a pin, and "1.2" is any 1.2.x.
                maxLength: 256
                type: string
            required:
            - source
            type: object
          status:
            default:
              observedGeneration: -1
            description: CrdExtensionStatus is what is installed, and what stands
              in the way of more.
            properties:
              brokenRequirements:
                description: BrokenRequirements are the first of those that have stopped
                  holding under the present pin. Those that steer come first.
                items:
                  description: BrokenRequirement is an APIRequirement that held, and
                    no longer does.
                  properties:
                    ignored:
                      description: Ignored is true where it is only judged, and does
                        not steer.
                      type: boolean
                    requirement:
                      description: Requirement is its namespace/name.
                      maxLength: 317
                      type: string
                  required:
                  - requirement
                  type: object
                maxItems: 20
                type: array
              channel:
                description: Channel is the installed channel.
                maxLength: 16
                type: string
              conditions:
                description: |-
                  Conditions hold Ready, which is true once the selected release is
                  installed; Migrated; and Reconciling and Stalled while they are true.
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
              crds:
                description: CRDs are the export's definitions in this cluster.
                items:
                  description: CRDStatus is one installed CustomResourceDefinition.
                  properties:
                    fenced:
                      description: |-
                        Fenced are the first of the fields that cannot be newly set for now,
                        because an upgrade is about to drop them.
                      items:
                        maxLength: 1024
                        type: string
                      maxItems: 20
                      type: array
                    name:
                      description: Name is the definition's name.
                      maxLength: 253
                      type: string
                    retained:
                      description: |-
                        Retained is true where the installed release did not write it: it stays
                        from an earlier one.
                      type: boolean
                    servedVersions:
                      description: ServedVersions are the API versions that clients
                        can use.
                      items:
                        maxLength: 63
                        type: string
                      maxItems: 256
                      type: array
                    storedVersions:
                      description: StoredVersions are the API versions in which objects
                        may be stored.
                      items:
                        maxLength: 63
                        type: string
                      maxItems: 256
                      type: array
                    version:
                      description: Version is the release that it came from.
                      maxLength: 128
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 2000
                type: array
              digest:
                description: Digest is that of the installed release.
                maxLength: 256
                type: string
              featureGates:
                description: FeatureGates is set on the experimental channel, where
                  the spec names any.
                properties:
                  gates:
                    description: Gates are those of the installed release. There are
                      none where the objects could not be counted.
                    items:
                      description: GateStatus is one feature gate, and who uses it.
                      properties:
                        count:
                          description: Count is the number of objects that use it.
                          type: integer
                        name:
                          description: Name is the gate's.
                          maxLength: 63
                          type: string
                        objects:
                          description: Objects are the first few of them, as "Kind
                            namespace/name".
                          items:
                            maxLength: 384
                            type: string
                          maxItems: 5
                          type: array
                        open:
                          description: Open is false where new uses are denied.
                          type: boolean
                      required:
                      - count
                      - name
                      - open
                      type: object
                    maxItems: 257
                    type: array
                  message:
                    description: Message says that, or what stands in the way.
                    maxLength: 4096
                    type: string
                  standardIsFree:
                    description: |-
                      StandardIsFree is true where no object uses a gate, and a plan for the
                      standard channel of the installed release passes every check.
                    type: boolean
                required:
                - message
                - standardIsFree
                type: object
              findings:
                description: |-
                  Findings are the first of the reasons for which releases were passed over,
                  and of the warnings about the one being installed.
                items:
                  description: Finding is something that a check of a release against
                    the cluster found.
                  properties:
                    accepted:
                      description: Accepted is true where it would block, but for
                        the CrdExtension's spec.accept.
                      type: boolean
                    apiVersion:
                      description: APIVersion is the one that stops being served,
                        in a finding about those who use it.
                      maxLength: 63
                      type: string
                    blocking:
                      description: Blocking is true where the release cannot be installed
                        because of it.
                      type: boolean
                    channel:
                      description: Channel is the channel that was checked.
                      maxLength: 16
                      type: string
                    count:
                      description: Count is the number of objects affected.
                      type: integer
                    crd:
                      description: CRD is the definition concerned. It is empty in
                        a finding about an admission policy or a signature.
                      maxLength: 253
                      type: string
                    export:
                      description: Export is the export that was checked.
                      maxLength: 63
                      type: string
                    message:
                      description: Message says what is wrong and what can be done.
                      maxLength: 4096
                      type: string
                    objects:
                      description: Objects are the first few of them, as namespace/name.
                      items:
                        maxLength: 320
                        type: string
                      maxItems: 5
                      type: array
                    path:
                      description: Path is the topmost field affected, in a finding
                        about objects.
                      maxLength: 1024
                      type: string
                    type:
                      description: Type says what was found.
                      maxLength: 32
                      type: string
                    version:
                      description: Version is the release that was checked.
                      maxLength: 128
                      type: string
                  required:
                  - blocking
                  - channel
                  - crd
                  - export
                  - message
                  - type
                  - version
                  type: object
                maxItems: 20
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  is about.
                format: int64
                type: integer
              plan:
                description: Plan waits for approval, in the mode Manual.
                properties:
                  channel:
                    description: Channel is the channel that it leads to.
                    maxLength: 16
                    type: string
                  digest:
                    description: Digest is that of the release.
                    maxLength: 256
                    type: string
                  id:
                    description: ID approves the plan when it is put into spec.approvedPlan.
                    maxLength: 128
                    type: string
                  version:
                    description: Version is the release that it leads to.
                    maxLength: 128
                    type: string
                required:
                - channel
                - id
                - version
                type: object
              preview:
                description: Preview is the verdict on spec.preview.
                properties:
                  findings:
                    description: Findings are the first of those about the release.
                    items:
                      description: Finding is something that a check of a release
                        against the cluster found.
                      properties:
                        accepted:
                          description: Accepted is true where it would block, but
                            for the CrdExtension's spec.accept.
                          type: boolean
                        apiVersion:
                          description: APIVersion is the one that stops being served,
                            in a finding about those who use it.
                          maxLength: 63
                          type: string
                        blocking:
                          description: Blocking is true where the release cannot be
                            installed because of it.
                          type: boolean
                        channel:
                          description: Channel is the channel that was checked.
                          maxLength: 16
                          type: string
                        count:
                          description: Count is the number of objects affected.
                          type: integer
                        crd:
                          description: CRD is the definition concerned. It is empty
                            in a finding about an admission policy or a signature.
                          maxLength: 253
                          type: string
                        export:
                          description: Export is the export that was checked.
                          maxLength: 63
                          type: string
                        message:
                          description: Message says what is wrong and what can be
                            done.
                          maxLength: 4096
                          type: string
                        objects:
                          description: Objects are the first few of them, as namespace/name.
                          items:
                            maxLength: 320
                            type: string
                          maxItems: 5
                          type: array
                        path:
                          description: Path is the topmost field affected, in a finding
                            about objects.
                          maxLength: 1024
                          type: string
                        type:
                          description: Type says what was found.
                          maxLength: 32
                          type: string
                        version:
                          description: Version is the release that was checked.
                          maxLength: 128
                          type: string
                      required:
                      - blocking
                      - channel
                      - crd
                      - export
                      - message
                      - type
                      - version
                      type: object
                    maxItems: 20
                    type: array
                  installed:
                    description: Installed is the release that the check started from,
                      whoever installed it.
                    properties:
                      channel:
                        description: Channel is its channel. Unset, the CRDs' fields
                          tell.
                        enum:
                        - standard
                        - experimental
                        maxLength: 16
                        type: string
                      version:
                        description: Version is the release, such as v1.1.0.
                        maxLength: 64
                        minLength: 1
                        type: string
                    required:
                    - version
                    type: object
                  message:
                    description: Message says why.
                    maxLength: 8192
                    type: string
                  observedGeneration:
                    description: ObservedGeneration is the generation that the verdict
                      is about.
                    format: int64
                    type: integer
                  verdict:
                    description: Verdict is Passed where the release would be installed,
                      Blocked where it would not, and Unknown where the check has
                      failed or waits for another CrdExtension.
                    enum:
                    - Passed
                    - Blocked
                    - Unknown
                    type: string
                required:
                - message
                - observedGeneration
                - verdict
                type: object
              requires:
                description: |-
                  Requires names the exports that any release which was read requires. Those
                  are solved together with this one.
                items:
                  maxLength: 63
                  type: string
                maxItems: 1024
                type: array
              rollCall:
                description: RollCall is what the annotation crdpm.dev/roll-call was
                  when the controller last looked at the export.
                maxLength: 64
                type: string
              steadySince:
                description: |-
                  SteadySince is since when the export has been ready and migrated without
                  a break, with no broken requirement that steers. It is unset while that is not so.
                format: date-time
                type: string
              version:
                description: Version is the installed release.
                maxLength: 128
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: an export's name has at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
