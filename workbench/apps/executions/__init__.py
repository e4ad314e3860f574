"""Live executions of released rule sets: the history, and the monthly count."""
