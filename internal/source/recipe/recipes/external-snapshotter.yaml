format: 1
name: external-snapshotter
description: Snapshots of CSI volumes and of groups of them
source: https://github.com/kubernetes-csi/external-snapshotter
groups: [groupsnapshot.storage.k8s.io, snapshot.storage.k8s.io]
kinds:
  - VolumeGroupSnapshot
  - VolumeGroupSnapshotClass
  - VolumeGroupSnapshotContent
  - VolumeSnapshot
  - VolumeSnapshotClass
  - VolumeSnapshotContent
git:
  standard: [client/config/crd]
releases:
  # Older releases were not checked.
  skip: ["<3.0.0"]
checked: [v3.0.0, v6.1.0, v8.4.0, v8.6.0]
