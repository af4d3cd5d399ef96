format: 1
name: external-dns
description: DNS records for ExternalDNS to publish
source: https://github.com/kubernetes-sigs/external-dns
groups: [externaldns.k8s.io]
kinds: [DNSEndpoint, DNSRecord]
git:
  standard: [config/crd/standard, docs/sources/crd/crd-manifest.yaml, docs/contributing/crd-source/crd-manifest.yaml]
releases:
  # Older releases were not checked.
  skip: ["<0.10.0"]
checked: [v0.10.0, v0.16.1, v0.17.0, v0.22.0]
