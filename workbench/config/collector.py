import gc
import sys


def settle_collector() -> None:
    """Call once started. A full pass over all that was imported would stall a page for 0.1 s."""
    gc.freeze()
    gc.set_threshold(20_000)
    # While another thread parses, a request waits this long after each of its queries.
    sys.setswitchinterval(0.0005)
