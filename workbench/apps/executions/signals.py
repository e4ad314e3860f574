"""The signals by which later apps hear of live executions."""

from django.dispatch import Signal

# Sent with `actor`, `execution`, and the human step's `name` and `step`, inside the transaction
# that leaves it waiting.
step_waits = Signal()
