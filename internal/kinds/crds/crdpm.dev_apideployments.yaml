---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    crdpm.dev/kinds-version: v0.2.0
  name: apideployments.crdpm.dev
spec:
  group: crdpm.dev
  names:
    categories:
    - crdpm
    kind: APIDeployment
    listKind: APIDeploymentList
    plural: apideployments
    shortNames:
    - apideploy
    singular: apideployment
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.channel
      name: Channel
      priority: 1
      type: string
    - jsonPath: .status.wave
      name: Wave
      type: string
    - jsonPath: .status.done
      name: Done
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
          APIDeployment rolls one release of the export of the same name over the
          members of a fleet, once each of them has found that it fits. Deleting it
          changes no member.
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
            description: APIDeploymentSpec says what the members get, and in which
              order.
            properties:
              suspend:
                description: Suspend stops the hub from writing to members. One that
                  is being updated finishes.
                type: boolean
              template:
                description: Template is the spec of each member's CrdExtension. The
                  hub pins it to one release.
                properties:
                  accept:
                    description: |-
                      Accept lists what need not block a release: losses of stored data, whose
                      objects are backed up first, and API versions that go while they are in use.
                    items:
                      description: AcceptedLoss lifts the block for one path of one
                        CRD and all below it, or for one of its API versions.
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
                    description: ApplyPolicies also applies the admission policies
                      that the release carries.
                    type: boolean
                  approvedPlan:
                    description: ApprovedPlan is the id of the plan that may be applied
                      in the mode Manual.
                    maxLength: 128
                    type: string
                  assumeInstalled:
                    description: AssumeInstalled is the release of such CRDs, where
                      nothing else identifies them.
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
                    description: ConversionWebhook is where this cluster runs the
                      publisher's conversion webhook.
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
                            description: Path is that of the requests. Unset, it is
                              the published one.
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
                    description: Conversions say how fields have moved. Those of a
                      CRD stand in for all that its publisher gives.
                    items:
                      description: Conversion says how the fields of a CRD move, so
                        that stored objects can follow.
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
                          description: Rules apply in order, each to the result of
                            those before it.
                          items:
                            description: ConversionRule moves one field, if it is
                              there.
                            properties:
                              from:
                                description: From is the old path, such as ".spec.rules[].tls".
                                maxLength: 512
                                type: string
                              reverse:
                                description: Reverse is CEL that makes the old value
                                  of the new. With serveOld, a value needs it.
                                maxLength: 4096
                                type: string
                              to:
                                description: To is the new path. It leads through
                                  the same lists and maps.
                                maxLength: 512
                                type: string
                              value:
                                description: Value is CEL that makes the new value
                                  of the old, which is self.
                                maxLength: 4096
                                type: string
                            required:
                            - from
                            - to
                            type: object
                          maxItems: 128
                          type: array
                        serveOld:
                          description: ServeOld keeps serving the old API version,
                            through the controller's conversion webhook.
                          type: boolean
                        to:
                          description: To is the API version that has the new ones.
                            It may be the same.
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
                    description: CRDs narrows each release to some of its CRDs, for
                      a source that also bundles another's API.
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
                    description: Digest, if set, is the one that the release which
                      version pins must have, or else it is not installed.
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
                        description: Experimental is the same for the experimental
                          channel, which a tag may lack.
                        items:
                          maxLength: 512
                          type: string
                        maxItems: 32
                        type: array
                      patches:
                        description: Patches add what the project's installer adds
                          to those files, such as a conversion webhook.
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
                              description: Version is a constraint on the releases.
                                Unset, all are patched.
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
                          or for SSH with identity and known_hosts. It may also have
                          ca.crt.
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
                        description: Standard lists folders or files. At each tag,
                          the first that holds CRDs is the standard channel.
                        items:
                          maxLength: 512
                          type: string
                        maxItems: 32
                        type: array
                      tagPrefix:
                        description: TagPrefix is what tags have before the version,
                          such as "client/".
                        maxLength: 128
                        type: string
                    type: object
                  groups:
                    description: Groups are the API groups that the export may ship.
                      Unset, it may ship any but crdpm.dev.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 256
                    type: array
                  guard:
                    default: true
                    description: Guard has the cluster deny deleting the CRDs, and
                      changing them other than through crdpm.
                    type: boolean
                  helm:
                    description: Helm is for a source that is a chart, and for a path
                      of a Git repository that holds one.
                    properties:
                      namespace:
                        description: Namespace is what they see as its namespace.
                          Unset, it is default.
                        maxLength: 63
                        type: string
                      releaseName:
                        description: ReleaseName is what the templates see as the
                          release's name. Unset, it is the chart's name.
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
                    description: IgnoreRequirements are only judged too. Each is a
                      namespace/name.
                    items:
                      maxLength: 317
                      pattern: ^[-a-z0-9]+/[-a-z0-9.]+$
                      type: string
                    maxItems: 1024
                    type: array
                  interval:
                    default: 10m
                    description: Interval is how often the controller looks for new
                      releases.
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
                        description: CASecretRef names a Secret whose ca.crt signs
                          the registry's certificate.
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
                    description: Releases is what the owner knows of the releases.
                      It is no part of their digests.
                    properties:
                      needs:
                        description: Needs says which Kubernetes the releases need.
                          The first entry that fits a release counts.
                        items:
                          description: KubernetesNeed is the Kubernetes that some
                            releases need.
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
                        description: VersionAnnotation is the annotation in which
                          the project's CRDs note their release.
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
                        description: MatchLabels are labels that a namespace must
                          have.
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
                    description: Verify, if set, rules out every release that is not
                      signed as it says.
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
                              description: Subject is the e-mail address or URI of
                                the signer.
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
                        description: PublicKeys are ECDSA, RSA or Ed25519 keys, each
                          in PEM.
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
                x-kubernetes-validations:
                - message: the hub sets preview itself
                  rule: '!has(self.preview)'
                - message: set the APIDeployment's own spec.suspend instead
                  rule: '!has(self.suspend) || !self.suspend'
                - message: mode must be Manage or Manual
                  rule: self.mode in ['Manage', 'Manual']
              tolerateIgnored:
                description: TolerateIgnored lets the rollout go on when it breaks
                  a requirement that the template keeps from steering.
                type: boolean
              waves:
                description: Waves go in order. A member belongs to the first that
                  selects it, or to none.
                items:
                  description: Wave is some members that are updated together.
                  properties:
                    maxConcurrent:
                      description: MaxConcurrent is how many members are updated at
                        once. Unset, all of the wave are.
                      format: int32
                      minimum: 1
                      type: integer
                    name:
                      description: Name is what the status calls it.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    selector:
                      description: Selector matches the labels of the members' Secrets.
                        {} matches all.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    soak:
                      description: Soak is how long each member must have been steady
                        before the next wave starts.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                      x-kubernetes-validations:
                      - message: must be at most a year
                        rule: duration(self) <= duration('8760h')
                  required:
                  - name
                  - selector
                  type: object
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: each wave needs a name of its own
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
            required:
            - template
            - waves
            type: object
          status:
            default:
              observedGeneration: -1
            description: APIDeploymentStatus is how far the rollout has come. It is
              all that the hub remembers.
            properties:
              channel:
                description: Channel is its channel.
                maxLength: 16
                type: string
              completed:
                description: Completed is true once the release has been through every
                  wave. Only then does the hub look for a newer one.
                type: boolean
              conditions:
                description: |-
                  Conditions hold Ready, which is true while every member is done, and
                  Reconciling and Stalled while they are true.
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
              digest:
                description: Digest is its digest.
                maxLength: 256
                type: string
              done:
                description: Done counts the members that are done, and all of them,
                  as in "3/10".
                maxLength: 16
                type: string
              members:
                description: Members are those that a wave selects, by wave and then
                  by name.
                items:
                  description: MemberStatus is one member of a rollout.
                  properties:
                    message:
                      description: Message says why. Where very many members have
                        one, only the first are kept.
                      maxLength: 2048
                      type: string
                    name:
                      description: Name is the value of its Secret's label crdpm.dev/cluster.
                      maxLength: 63
                      type: string
                    soak:
                      description: Soak is set while it is steady, if its wave has
                        a soak.
                      properties:
                        since:
                          description: Since is when the hub first saw that, by the
                            hub's clock.
                          format: date-time
                          type: string
                        steadySince:
                          description: SteadySince is what the member said then. If
                            it says anything else, it has faltered meanwhile.
                          format: date-time
                          type: string
                      required:
                      - since
                      - steadySince
                      type: object
                    state:
                      description: State is where it stands.
                      enum:
                      - Pending
                      - Blocked
                      - Updating
                      - Done
                      - Unreachable
                      type: string
                    version:
                      description: Version is the release that it has installed.
                      maxLength: 128
                      type: string
                    wave:
                      description: Wave is the one that it belongs to.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  - state
                  - wave
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  is about.
                format: int64
                type: integer
              template:
                description: Template is a hash of the template that was resolved.
                maxLength: 64
                type: string
              version:
                description: Version is the release that the template was resolved
                  to.
                maxLength: 128
                type: string
              wave:
                description: Wave is the one whose turn it is.
                maxLength: 63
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
