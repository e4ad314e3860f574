"""The signals by which later apps hear of runs."""

from django.dispatch import Signal

# Sent by each sweep, with its `everything`, for the later apps that hold claims of their own.
sweeping = Signal()
# Sent with `actor`, `project` and `automations`, inside the transaction that queues the run.
full_run_queued = Signal()
# Sent with the `run`, inside the transaction that ends it.
run_closed = Signal()
