"""Safety: invariants, the built-in checks, and what each tier obliges."""
