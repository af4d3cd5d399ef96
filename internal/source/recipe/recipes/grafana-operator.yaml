format: 1
name: grafana-operator
description: Grafana servers, dashboards, data sources and alerts
source: https://github.com/grafana/grafana-operator
groups: [grafana.integreatly.org]
kinds:
  - Grafana
  - GrafanaAlertRuleGroup
  - GrafanaContactPoint
  - GrafanaDashboard
  - GrafanaDatasource
  - GrafanaFolder
  - GrafanaLibraryPanel
  - GrafanaManifest
  - GrafanaMuteTiming
  - GrafanaNotificationPolicy
  - GrafanaNotificationPolicyRoute
  - GrafanaNotificationTemplate
  - GrafanaServiceAccount
git:
  standard: [deploy/helm/grafana-operator/files/crds, deploy/helm/grafana-operator/crds]
releases:
  # v4 is another API, in the group integreatly.org.
  skip: ["<5.0.0"]
checked: [v5.0.0, v5.19.4, v5.20.0, v5.24.0]
