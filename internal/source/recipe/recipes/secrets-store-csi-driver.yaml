format: 1
name: secrets-store-csi-driver
description: Secrets of an outside store, mounted as volumes
source: https://github.com/kubernetes-sigs/secrets-store-csi-driver
groups: [secrets-store.csi.x-k8s.io]
kinds: [SecretProviderClass, SecretProviderClassPodStatus]
git:
  standard: [charts/secrets-store-csi-driver/crds]
releases:
  # Older releases were not checked.
  skip: ["<1.0.0"]
checked: [v1.0.0, v1.4.1, v1.6.0]
