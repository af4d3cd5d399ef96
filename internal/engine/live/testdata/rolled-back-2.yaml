# A CRD of v2.0.0 that a rollback to v1.0.0 has left behind.
name: widgets.example.com
labels:
  crdpm.dev/export: widgets
  crdpm.dev/guard: "true"
annotations:
  crdpm.dev/channel: standard
  crdpm.dev/digest: sha256:2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae
  crdpm.dev/format: "2"
  crdpm.dev/revision: "3"
  crdpm.dev/rolled-back-to: v1.0.0
  crdpm.dev/version: v2.0.0
