"""Where reports go: ZeroMQ, Prometheus, the terminal and alerts."""
