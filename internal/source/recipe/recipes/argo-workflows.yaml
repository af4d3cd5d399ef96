format: 1
name: argo-workflows
description: Workflows whose steps are containers
source: https://github.com/argoproj/argo-workflows
groups: [argoproj.io]
kinds:
  - ClusterWorkflowTemplate
  - CronWorkflow
  - Workflow
  - WorkflowArtifactGCTask
  - WorkflowEventBinding
  - WorkflowTaskResult
  - WorkflowTaskSet
  - WorkflowTemplate
git:
  standard: [manifests/base/crds/full]
releases:
  # Before v4 the release manifests have the minimal CRDs, and not these.
  skip: ["<4.0.0"]
checked: [v4.0.0, v4.0.7, v4.1.2]
