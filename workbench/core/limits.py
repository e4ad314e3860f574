"""The limits on files and values, so that nothing can hang a command or a worker."""

MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_EXPANDED_NODES = 1_000_000
MAX_CASES = 200_000
MAX_REPEATS = 1000
MAX_NAME = 200
MAX_DEPTH = 64
MAX_CALL_DEPTH = 1000
MAX_TEXT = 20_000_000
MAX_WORK = 5_000_000
