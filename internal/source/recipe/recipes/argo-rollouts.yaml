format: 1
name: argo-rollouts
description: Canary and blue-green deployments, and their analyses
source: https://github.com/argoproj/argo-rollouts
groups: [argoproj.io]
kinds: [AnalysisRun, AnalysisTemplate, ClusterAnalysisTemplate, Experiment, Rollout]
git:
  standard: [manifests/crds]
releases:
  # Older releases were not checked.
  skip: ["<1.1.0"]
checked: [v1.1.0, v1.6.2, v1.9.1]
