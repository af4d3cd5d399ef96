format: 1
name: tekton-pipelines
description: Tasks and pipelines for CI, and their runs
source: https://github.com/tektoncd/pipeline
groups: [resolution.tekton.dev, tekton.dev]
kinds: [CustomRun, Pipeline, PipelineRun, ResolutionRequest, StepAction, Task, TaskRun, VerificationPolicy]
git:
  standard: [config/300-crds]
releases:
  # The folder begins with v0.58.
  skip: ["<0.58.0"]
checked: [v0.58.0, v1.0.0, v1.15.0]
