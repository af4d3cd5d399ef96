format: 1
name: widgets
description: Widgets of every size
source: https://git.example/widgets
otherSources: [helm+https://charts.example/widgets]
groups: [example.com]
kinds: [Widget]
git: {standard: [api], experimental: [api/next], tagPrefix: api/}
helm: {values: {crds: {enabled: true}}, releaseName: widgets, namespace: shop}
crds: {include: ["*.example.com"], exclude: ["gadgets.*"]}
releases:
  versionAnnotation: example.com/version
  skip: ["<1.0.0"]
  needs: [{version: ">=1.0.0", channel: standard, kubernetes: ">=1.30"}]
conversions:
- {crd: widgets.example.com, from: v1alpha1, to: v1, rules: [{from: .spec.old, to: .spec.a}]}
checked: [v1.0.0]
