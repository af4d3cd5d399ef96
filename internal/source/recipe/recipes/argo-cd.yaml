format: 1
name: argo-cd
description: Applications that Argo CD keeps in step with Git
source: https://github.com/argoproj/argo-cd
groups: [argoproj.io]
kinds: [AppProject, Application, ApplicationSet]
git:
  standard: [manifests/crds]
releases:
  # Older releases were not checked.
  skip: ["<2.1.0"]
checked: [v2.1.0, v2.9.11, v3.5.1]
