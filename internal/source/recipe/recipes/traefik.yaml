format: 1
name: traefik
description: Routes and middleware of the Traefik proxy
source: https://github.com/traefik/traefik
groups: [traefik.containo.us, traefik.io]
kinds:
  - IngressRoute
  - IngressRouteTCP
  - IngressRouteUDP
  - Middleware
  - MiddlewareTCP
  - ServersTransport
  - ServersTransportTCP
  - TLSOption
  - TLSStore
  - TraefikService
git:
  standard: [docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml]
crds:
  # The chart also bundles Traefik Hub's CRDs and Gateway API.
  include: ["*.traefik.io", "*.traefik.containo.us"]
  exclude: ["*.hub.traefik.io"]
releases:
  # The file begins with v2.7.2.
  skip: ["<2.7.2"]
checked: [v2.7.2, v2.11.11, v3.7.9]
