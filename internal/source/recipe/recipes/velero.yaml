format: 1
name: velero
description: Backups and restores of resources and volumes
source: https://github.com/vmware-tanzu/velero
groups: [velero.io]
kinds:
  - Backup
  - BackupRepository
  - BackupStorageLocation
  - DataDownload
  - DataUpload
  - DeleteBackupRequest
  - DownloadRequest
  - PodVolumeBackup
  - PodVolumeRestore
  - Restore
  - Schedule
  - ServerStatusRequest
  - VolumeSnapshotLocation
git:
  standard: [config/crd]
releases:
  # Before v1.8 the folder also has a v1beta1 copy of each CRD.
  skip: ["<1.8.0"]
checked: [v1.8.0, v1.12.2, v1.18.1]
