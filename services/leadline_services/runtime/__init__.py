"""The one server runtime: serving, calling other services, and running them as child processes."""

LOOPBACK = "127.0.0.1"
# A caller that found this server through its data folder names it, in case the port has since changed hands.
INSTANCE_HEADER = "leadline-instance"
# Between services, a message may hold every trial of the largest campaign.
INTERNAL_MESSAGE_BYTES = 2**30
DRAIN_SECONDS = 20.0  # under the 30 s that Kubernetes waits after SIGTERM
