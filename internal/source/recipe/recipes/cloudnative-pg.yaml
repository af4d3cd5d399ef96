format: 1
name: cloudnative-pg
description: PostgreSQL clusters, their poolers and their backups
source: https://github.com/cloudnative-pg/cloudnative-pg
groups: [postgresql.cnpg.io]
kinds:
  - Backup
  - Cluster
  - ClusterImageCatalog
  - Database
  - DatabaseRole
  - FailoverQuorum
  - ImageCatalog
  - Pooler
  - Publication
  - ScheduledBackup
  - Subscription
git:
  standard: [config/crd/bases]
releases:
  # Older releases were not checked.
  skip: ["<1.15.0"]
checked: [v1.15.0, v1.21.5, v1.30.0]
