from django.dispatch import Signal

# Sent by each sweep, for the later apps that hold claims of their own.
sweeping = Signal()
