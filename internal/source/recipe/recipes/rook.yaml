format: 1
name: rook
description: Ceph clusters, with their block, file and object storage
source: https://github.com/rook/rook
groups: [ceph.rook.io, objectbucket.io]
kinds:
  - CephBlockPool
  - CephBlockPoolRadosNamespace
  - CephBucketNotification
  - CephBucketTopic
  - CephCOSIDriver
  - CephClient
  - CephCluster
  - CephFilesystem
  - CephFilesystemMirror
  - CephFilesystemSubVolumeGroup
  - CephNFS
  - CephNVMeOFGateway
  - CephObjectRealm
  - CephObjectStore
  - CephObjectStoreAccount
  - CephObjectStoreUser
  - CephObjectZone
  - CephObjectZoneGroup
  - CephRBDMirror
  - ObjectBucket
  - ObjectBucketClaim
git:
  standard: [deploy/examples/crds.yaml]
releases:
  # Older releases were not checked.
  skip: ["<1.8.0"]
checked: [v1.8.0, v1.13.10, v1.20.6]
