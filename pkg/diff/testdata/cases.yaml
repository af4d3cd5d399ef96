# Each case gives the schema of .spec before and after, or the CRD's versions, and the worst change. Model-labelled.

# What is kept
- {name: field typed below preserved fields, severity: breaking, want: TypeChanged .spec.a,
   old: {type: object, x-kubernetes-preserve-unknown-fields: true},
   new: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: string}}}}
- {name: field left to preserved fields, severity: safe,
   old: {type: object, properties: {a: {type: object, properties: {b: {type: string}}}}},
   new: {type: object, x-kubernetes-preserve-unknown-fields: true}}
- {name: field with a default left to preserved fields, severity: breaking, want: DefaultChanged .spec.a,
   old: {type: object, properties: {a: {type: string, default: x}}},
   new: {type: object, x-kubernetes-preserve-unknown-fields: true}}
- {name: preserved fields become any scalars, severity: breaking, want: UnknownFieldsChanged .spec.*,
   old: {type: object, x-kubernetes-preserve-unknown-fields: true},
   new: {type: object, additionalProperties: true}}
- {name: a list stops preserving for its items, severity: breaking, want: "UnknownFieldsChanged .spec[]",
   old: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}},
   new: {type: array, items: {type: object}}}
- {name: embedded resource dropped without preserving, severity: breaking, want: FieldRemoved .spec.kind,
   old: {type: object, x-kubernetes-embedded-resource: true, properties: {a: {type: string}}},
   new: {type: object, properties: {a: {type: string}}}}
- {name: embedded resource dropped while preserving, severity: safe,
   old: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true},
   new: {type: object, x-kubernetes-preserve-unknown-fields: true}}
- {name: number to integer, severity: breaking, want: TypeChanged .spec, old: {type: number}, new: {type: integer}}
- {name: nullable added, severity: safe, old: {type: string}, new: {type: string, nullable: true}}

# Defaults
- {name: required with a default, severity: safe, want: RequiredChanged .spec.a,
   old: {type: object, properties: {a: {type: string, default: x}}},
   new: {type: object, required: [a], properties: {a: {type: string, default: x}}}}
- {name: new required field with a default, severity: safe,
   old: {type: object}, new: {type: object, required: [a], properties: {a: {type: string, default: x}}}}
- {name: new required field, severity: breaking, want: RequiredChanged .spec.a,
   old: {type: object}, new: {type: object, required: [a], properties: {a: {type: string}}}}
- {name: default for a field that was required, severity: safe,
   old: {type: object, required: [a], properties: {a: {type: string}}},
   new: {type: object, properties: {a: {type: string, default: x}}}}
- {name: default moved inwards, severity: safe,
   old: {type: object, default: {a: x}, properties: {a: {type: string, default: x}}},
   new: {type: object, default: {}, properties: {a: {type: string, default: x}}}}
- {name: new default overflows maxProperties, severity: breaking, want: BoundChanged .spec,
   old: {type: object, maxProperties: 1, properties: {a: {type: string}}},
   new: {type: object, maxProperties: 1, properties: {a: {type: string}, b: {type: string, default: x}}}}
- {name: new default matches a second branch, severity: breaking, want: CombinationChanged .spec,
   old: {type: object, oneOf: [{required: [a]}], properties: {a: {type: string}}},
   new: {type: object, oneOf: [{required: [a]}, {required: [b]}], properties: {a: {type: string}, b: {type: string, default: x}}}}

# Constraints
- {name: range becomes its enum, severity: safe, old: {type: integer, minimum: 1, maximum: 3}, new: {type: integer, enum: [3, 2, 1]}}
- {name: enum loses a value that never passed, severity: safe,
   old: {type: string, maxLength: 2, enum: [a, long]}, new: {type: string, maxLength: 2, enum: [a]}}
- {name: enum of numbers grows, severity: safe, old: {type: number, enum: [1, 2]}, new: {type: number, enum: [1, 2, 3]}}
- {name: enum of numbers lets fractions through, severity: breaking, old: {type: number, enum: [1]}, new: {type: number, multipleOf: 1}}
- {name: enum that lists null still rejects it, severity: breaking,
   old: {type: boolean, nullable: true}, new: {type: boolean, nullable: true, enum: [true, false, null]}}
- {name: int32 added, severity: breaking, want: FormatChanged .spec, old: {type: integer}, new: {type: integer, format: int32}}
- {name: int32 added within bounds, severity: safe,
   old: {type: integer, minimum: 1, maximum: 65535}, new: {type: integer, minimum: 1, maximum: 65535, format: int32}}
- {name: maximum implied by int32, severity: safe, old: {type: integer, format: int32}, new: {type: integer, maximum: 2147483647}}
- {name: format added, severity: breaking, old: {type: string}, new: {type: string, format: date-time}}
- {name: format that servers ignore, severity: safe, old: {type: string}, new: {type: string, format: colour}}
- {name: format widened, severity: safe, old: {type: string, format: uuid4}, new: {type: string, format: uuid}}
- {name: length implied by a pattern, severity: safe,
   old: {type: string, pattern: '^[a-z]{2,8}$'}, new: {type: string, minLength: 1, maxLength: 8}}
- {name: pattern implied by a length, severity: safe, old: {type: string, minLength: 1}, new: {type: string, pattern: '[\s\S]'}}
- {name: minProperties implied by required, severity: safe,
   old: {type: object, required: [a], properties: {a: {type: string}}},
   new: {type: object, minProperties: 1, maxProperties: 1, required: [a], properties: {a: {type: string}}}}
- {name: bound that a rule promised, severity: safe,
   old: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}, new: {type: integer, minimum: 1}}
- {name: required that a rule promised, severity: safe,
   old: {type: object, properties: {a: {type: string}}, x-kubernetes-validations: [{rule: has(self.a)}]},
   new: {type: object, required: [a], properties: {a: {type: string}}}}
- {name: rule that each value of an enum passes, severity: safe,
   old: {type: string, enum: [a, b]}, new: {type: string, enum: [a, b], x-kubernetes-validations: [{rule: self.upperAscii() != 'C'}]}}

# allOf, anyOf, oneOf and not
- {name: allOf flattened, severity: safe,
   old: {type: string, allOf: [{minLength: 2}, {maxLength: 9}]}, new: {type: string, minLength: 2, maxLength: 9}}
- {name: allOf gains a part, severity: breaking, want: CombinationChanged .spec,
   old: {type: string, allOf: [{minLength: 2}]}, new: {type: string, allOf: [{minLength: 2}, {maxLength: 9}]}}
- {name: anyOf loses a branch, severity: breaking,
   old: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}, new: {type: string, anyOf: [{format: ipv4}]}}
- {name: oneOf becomes anyOf, severity: safe,
   old: {type: object, oneOf: [{required: [a]}, {required: [b]}], properties: {a: {type: string}, b: {type: string}}},
   new: {type: object, anyOf: [{required: [a]}, {required: [b]}], properties: {a: {type: string}, b: {type: string}}}}
- {name: anyOf becomes oneOf, severity: breaking,
   old: {type: object, anyOf: [{required: [a]}, {required: [b]}], properties: {a: {type: string}, b: {type: string}}},
   new: {type: object, oneOf: [{required: [a]}, {required: [b]}], properties: {a: {type: string}, b: {type: string}}}}
- {name: oneOf gains a branch on an old field, severity: breaking,
   old: {type: object, oneOf: [{required: [a]}], properties: {a: {type: string}, b: {type: string}}},
   new: {type: object, oneOf: [{required: [a]}, {required: [b]}], properties: {a: {type: string}, b: {type: string}}}}
- {name: not forbids less, severity: safe, old: {type: string, not: {enum: [a, b]}}, new: {type: string, not: {enum: [a]}}}
- {name: not forbids more, severity: breaking, old: {type: string, not: {enum: [a]}}, new: {type: string, not: {enum: [a, b]}}}
- {name: not about a new field, severity: safe,
   old: {type: object, properties: {a: {type: string}}},
   new: {type: object, not: {required: [a, b]}, properties: {a: {type: string}, b: {type: string}}}}

# One keyword for another
- {name: rule becomes its pattern, severity: safe,
   old: {type: string, x-kubernetes-validations: [{rule: "self.matches('^[a-z]+$')"}]}, new: {type: string, pattern: '^[a-z]+$'}}
- {name: pattern becomes its enum, severity: safe, old: {type: string, pattern: '^(a|b)$'}, new: {type: string, enum: [a, b]}}
- {name: pattern becomes a smaller enum, severity: breaking, want: EnumChanged .spec, unproved: false,
   old: {type: string, pattern: '^[a-c]$'}, new: {type: string, enum: [a, b, .]}}
- {name: nullable pattern becomes an enum, severity: breaking,
   old: {type: string, nullable: true, pattern: '^(a|b)$'}, new: {type: string, nullable: true, enum: [a, b]}}
- {name: oneOf becomes its rule, severity: safe,
   old: &oneOf {type: object, properties: &ab {a: {type: string}, b: {type: string}}, oneOf: &either [{required: [a]}, {required: [b]}]},
   new: &one {type: object, properties: *ab, x-kubernetes-validations: &differ [{rule: has(self.a) != has(self.b)}]}}
- {name: rule becomes its oneOf, severity: safe, old: *one, new: *oneOf}
- {name: anyOf becomes its rule, severity: safe,
   old: &anyOf {type: object, properties: *ab, anyOf: *either},
   new: &some {type: object, properties: *ab, x-kubernetes-validations: [{rule: has(self.a) || has(self.b)}]}}
- {name: rule becomes its anyOf, severity: safe, old: *some, new: *anyOf}
- {name: not becomes its rule, severity: safe,
   old: &not {type: object, properties: *ab, not: {required: [a, b]}},
   new: &notBoth {type: object, properties: *ab, x-kubernetes-validations: [{rule: "!has(self.a) || !has(self.b)"}]}}
- {name: rule becomes its not, severity: safe, old: *notBoth, new: *not}
- {name: anyOf becomes a stricter rule, severity: breaking, old: *anyOf, new: *one}
- {name: rule becomes a stricter oneOf, severity: breaking, old: *some, new: *oneOf}
- {name: oneOf of a nullable field becomes a rule, severity: breaking,
   old: &nullOneOf {type: object, properties: &nullable {a: {type: string, nullable: true}, b: {type: string}}, oneOf: *either},
   new: &nullOne {type: object, properties: *nullable, x-kubernetes-validations: *differ}}
- {name: rule on a nullable field becomes a oneOf, severity: breaking, old: *nullOne, new: *nullOneOf}
- {name: rule becomes an exclusive fraction that rejects 1, severity: breaking,
   old: {type: number, x-kubernetes-validations: [{rule: self < 1.5}]}, new: {type: number, maximum: 1.5, exclusiveMaximum: true}}
- {name: length implied by a date, severity: safe, old: {type: string, format: date}, new: {type: string, format: date, minLength: 10, maxLength: 10}}
- {name: length implied by a uuid, severity: safe, old: {type: string, format: uuid}, new: {type: string, format: uuid, maxLength: 36}}
- {name: a uuid may lack its dashes, severity: breaking, old: {type: string, format: uuid}, new: {type: string, format: uuid, minLength: 36}}
- {name: an address may have leading zeros, severity: breaking, old: {type: string, format: ipv4}, new: {type: string, format: ipv4, maxLength: 15}}

# Rules that stay
- {name: rule on an integer that may now be a string, severity: safe,
   old: {type: integer, x-kubernetes-validations: &even [{rule: self % 2 == 0}]},
   new: {x-kubernetes-int-or-string: true, x-kubernetes-validations: *even}}
- {name: rule on a string that may now be an integer, severity: safe,
   old: {type: string, x-kubernetes-validations: &short [{rule: self.size() < 5}]},
   new: {x-kubernetes-int-or-string: true, x-kubernetes-validations: *short}}
- {name: rule on a duration that is now a string or an integer, severity: breaking,
   old: {type: string, format: duration, x-kubernetes-validations: &long [{rule: "self > duration('1s')"}]},
   new: {x-kubernetes-int-or-string: true, x-kubernetes-validations: *long}}
- {name: rule compares a set that becomes atomic, severity: breaking, want: RuleChanged .spec,
   old: {<<: &set {type: array, items: {type: string}, x-kubernetes-list-type: set}, x-kubernetes-validations: &pair [{rule: "self == ['a', 'b']"}]},
   new: {<<: &atomic {type: array, items: {type: string}}, x-kubernetes-validations: *pair}}
- {name: immutable object holds a set that becomes atomic, severity: breaking, want: RuleChanged .spec,
   old: {type: object, properties: {a: *set}, x-kubernetes-validations: &immutable [{rule: self == oldSelf}]},
   new: {type: object, properties: {a: *atomic}, x-kubernetes-validations: *immutable}}
- {name: rule counts a set that becomes atomic, severity: risky,
   old: {<<: *set, x-kubernetes-validations: *short}, new: {<<: *atomic, x-kubernetes-validations: *short}}

# What is only unproved
- {name: bound on plain strings, severity: breaking, want: BoundChanged .spec, unproved: false, old: {type: string}, new: {type: string, maxLength: 5}}
- {name: bound under a format, severity: breaking, want: BoundChanged .spec, unproved: true,
   old: {type: string, format: email}, new: {type: string, format: email, minLength: 1}}
- {name: multiple under a rule, severity: breaking, want: BoundChanged .spec, unproved: true,
   old: {type: integer, x-kubernetes-validations: *even}, new: {type: integer, multipleOf: 2}}
- {name: witness that an old rule rejected, severity: breaking, want: PatternChanged .spec, unproved: true,
   old: {type: string, x-kubernetes-validations: [{rule: isURL(self)}]}, new: {type: string, pattern: .}}
- {name: witness that an old rule accepted, severity: breaking, want: PatternChanged .spec, unproved: false,
   old: {type: string, x-kubernetes-validations: *short}, new: {type: string, pattern: .}}
- {name: witness that a rule above may have rejected, severity: breaking, want: PatternChanged .spec.a, unproved: true,
   old: {type: object, properties: *ab, x-kubernetes-validations: [{rule: isURL(self.a)}]},
   new: {type: object, properties: {a: {type: string, pattern: .}, b: {type: string}}}}
- {name: required under minProperties, severity: breaking, want: RequiredChanged .spec.a, unproved: true,
   old: {type: object, properties: *ab, minProperties: 2}, new: {type: object, properties: *ab, required: [a]}}

# Merging
- {name: atomic spelt out, severity: safe,
   old: {type: array, items: {type: string}}, new: {type: array, x-kubernetes-list-type: atomic, items: {type: string}}}
- {name: list becomes a set, severity: breaking, want: ListTypeChanged .spec,
   old: {type: array, items: {type: string}}, new: {type: array, x-kubernetes-list-type: set, items: {type: string}}}
- {name: map becomes atomic, severity: risky, want: MapTypeChanged .spec, old: {type: object}, new: {type: object, x-kubernetes-map-type: atomic}}

# Versions
- name: new version lacks a field
  severity: breaking
  want: FieldRemoved .spec
  oldCRD: {versions: [&v1 {name: v1, served: true, storage: true, schema: &full {openAPIV3Schema: {type: object, properties: {spec: {type: string}, status: {type: string}}}}}]}
  newCRD: {versions: [*v1, &bare {name: v2, served: true, schema: &empty {openAPIV3Schema: {type: object}}}]}
- name: new version lacks a field, behind a webhook
  severity: safe
  oldCRD: {conversion: {strategy: Webhook}, versions: [*v1]}
  newCRD: {conversion: {strategy: Webhook}, versions: [*v1, *bare]}
- name: the webhook between unlike versions goes
  severity: breaking
  oldCRD: {conversion: {strategy: Webhook}, versions: [*v1, *bare]}
  newCRD: {versions: [*v1, *bare]}
- name: new version is the same
  severity: safe
  want: VersionAdded
  oldCRD: {versions: [*v1]}
  newCRD: {versions: [*v1, {name: v2, served: true, schema: *full}]}
- name: new version has more than is stored
  severity: risky
  want: FieldAdded .spec
  oldCRD: {versions: [&lean {name: v1, served: true, storage: true, schema: *empty}]}
  newCRD: {versions: [*lean, {name: v2, served: true, schema: *full}]}
- name: storage moves to a version that lacks a field
  severity: breaking
  want: FieldRemoved .spec
  oldCRD: {versions: [*v1, *bare]}
  newCRD: {versions: [{name: v1, served: true, schema: *full}, {name: v2, served: true, storage: true, schema: *empty}]}
- name: field added only to a version that is not stored
  severity: risky
  want: FieldAdded .spec
  count: 1
  oldCRD: {versions: [*lean, *bare]}
  newCRD: {versions: [*lean, &spec2 {name: v2, served: true, schema: &spec {openAPIV3Schema: {type: object, properties: {spec: {type: string}}}}}]}
- name: field added only to the storage version
  severity: risky
  want: FieldAdded .spec
  count: 1
  oldCRD: {versions: [*lean, *bare, &bare3 {name: v3, served: true, schema: *empty}]}
  newCRD: {versions: [&spec1 {name: v1, served: true, storage: true, schema: *spec}, *bare, *bare3]}
- name: field added to one version, behind a webhook
  severity: safe
  oldCRD: {conversion: {strategy: Webhook}, versions: [*lean, *bare]}
  newCRD: {conversion: {strategy: Webhook}, versions: [*spec1, *bare]}
- name: field added to every served version
  severity: safe
  oldCRD: {versions: [*lean, *bare, &unserved {name: v3, schema: *empty}]}
  newCRD: {versions: [*spec1, *spec2, *unserved]}
- name: a gap between versions narrows
  severity: safe
  oldCRD: {versions: [*v1, *bare]}
  newCRD: {versions: [*v1, *spec2]}
- name: field removed from one version is told once
  severity: breaking
  want: FieldRemoved .spec
  count: 1
  oldCRD: {versions: [*spec1, *spec2]}
  newCRD: {versions: [*spec1, *bare]}
- name: unserved version removed
  severity: risky
  want: VersionRemoved
  oldCRD: {versions: [*v1, {name: v1beta1, schema: *full}]}
  newCRD: {versions: [*v1]}
- name: status becomes a subresource
  severity: breaking
  want: SubresourceChanged
  oldCRD: {versions: [*v1]}
  newCRD: {versions: [{name: v1, served: true, storage: true, schema: *full, subresources: {status: {}}}]}
- name: selectable field removed
  severity: breaking
  want: SelectableFieldChanged
  oldCRD: {versions: [{name: v1, served: true, storage: true, schema: *full, selectableFields: [{jsonPath: .spec}]}]}
  newCRD: {versions: [*v1]}
- name: what every object has is spelt out
  severity: safe
  oldCRD: {versions: [*lean]}
  newCRD: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, required: [kind, metadata],
    properties: {apiVersion: {type: string}, kind: {type: string}, metadata: {type: object, properties: {name: {type: string}}}}}}}]}
- name: names get shorter
  severity: breaking
  want: BoundChanged .metadata.name
  oldCRD: {versions: [*lean]}
  newCRD: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
    properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 10}}}}}}}]}
