"""The signals by which later apps hear of releases. Each is sent inside its transaction."""

from django.dispatch import Signal

# Sent with the `review`, also when a promotion is asked for again.
review_asked = Signal()
# Sent with the `decision`.
review_decided = Signal()
# Sent with the `promotion`.
promoted = Signal()
