format: 1
name: flagger
description: Canary releases that Flagger promotes by their metrics
source: https://github.com/fluxcd/flagger
groups: [flagger.app]
kinds: [AlertProvider, Canary, MetricTemplate]
git:
  standard: [charts/flagger/crds]
releases:
  # Older releases were not checked.
  skip: ["<1.13.0"]
checked: [v1.13.0, v1.27.0, v1.44.0]
