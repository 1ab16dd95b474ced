"""Runs as Kubernetes Jobs. Imported only where the operator has configured a cluster."""
