format: 1
name: prometheus-operator
description: Prometheus and Alertmanager servers, with their scrape targets and rules
source: https://github.com/prometheus-operator/prometheus-operator
otherSources: [https://github.com/coreos/prometheus-operator]
groups: [monitoring.coreos.com]
kinds:
  - Alertmanager
  - AlertmanagerConfig
  - PodMonitor
  - Probe
  - Prometheus
  - PrometheusAgent
  - PrometheusRule
  - ScrapeConfig
  - ServiceMonitor
  - ThanosRuler
git:
  standard: [example/prometheus-operator-crd]
releases:
  versionAnnotation: operator.prometheus.io/version
  # Older releases were not checked.
  skip: ["<0.50.0"]
checked: [v0.50.0, v0.73.0, v0.93.0]
