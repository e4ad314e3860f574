"""The signals by which later apps hear of a draft."""

from django.dispatch import Signal

# Sent with `project` and `names`, each old one's new one, inside the transaction of the save.
automations_renamed = Signal()
