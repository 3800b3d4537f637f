"""What surrounds a `Cluster` in tests and benchmarks: clients, etcd, a KMS plugin, tenants and meters."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
