# Save as .github/workflows/crds.yaml. The runner needs helm and crdpm on its PATH, and a route to the cluster.
# The secret KUBECONFIG holds the kubeconfig of an account with the role in reader.yaml.
name: CRDs
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  check:
    runs-on: self-hosted
    steps:
    - uses: actions/checkout@v4
    - name: Check the chart against the cluster
      shell: bash
      env:
        CLUSTER: ${{ secrets.KUBECONFIG }}
        GH_TOKEN: ${{ github.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: |
        export KUBECONFIG=$RUNNER_TEMP/kubeconfig
        (umask 077 && printf '%s' "$CLUSTER" >"$KUBECONFIG")
        helm template --include-crds ./chart >"$RUNNER_TEMP/manifests.yaml"

        # 0 is yes and 1 is no, each with a report. 2 is no answer.
        code=0
        crdpm check -f "$RUNNER_TEMP/manifests.yaml" -o markdown >"$RUNNER_TEMP/report.md" || code=$?
        if [ -s "$RUNNER_TEMP/report.md" ]; then
          gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/report.md" --edit-last --create-if-none
        fi
        exit "$code"
