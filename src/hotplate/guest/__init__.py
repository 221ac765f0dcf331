"""What servers call: signals, and polls for their deployments."""
