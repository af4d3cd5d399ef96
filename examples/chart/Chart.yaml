apiVersion: v2
name: brewer
description: An implementation of the Teapot API that ships a requirement, and no CRD
version: 0.1.0
