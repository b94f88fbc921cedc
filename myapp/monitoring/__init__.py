"""What whoever runs Monark looks at: probes, metrics and `monark check`."""
