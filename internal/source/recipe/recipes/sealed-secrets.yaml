format: 1
name: sealed-secrets
description: Secrets encrypted so that they can be kept in Git
source: https://github.com/bitnami-labs/sealed-secrets
groups: [bitnami.com]
kinds: [SealedSecret]
git:
  standard: [helm/sealed-secrets/crds]
releases:
  # Older releases were not checked.
  skip: ["<0.16.0"]
checked: [v0.16.0, v0.24.2, v0.36.6]
