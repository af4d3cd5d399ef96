format: 1
name: strimzi
description: Kafka clusters, topics, users and connectors
source: https://github.com/strimzi/strimzi-kafka-operator
groups: [core.strimzi.io, kafka.strimzi.io]
kinds:
  - Kafka
  - KafkaBridge
  - KafkaConnect
  - KafkaConnector
  - KafkaMirrorMaker2
  - KafkaNodePool
  - KafkaRebalance
  - KafkaTopic
  - KafkaUser
  - StrimziPodSet
git:
  standard: [install/cluster-operator]
releases:
  # Older releases were not checked.
  skip: ["<0.25.0"]
checked: [v0.25.0, v0.49.0, v1.2.0]
