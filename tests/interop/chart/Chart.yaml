apiVersion: v2
name: harbour
description: A chart with a CRD, a custom resource and hooks, for test_helm.py
version: 1.0.0
