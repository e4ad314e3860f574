"""Small mistakes in a rule set, and what it takes to notice them."""
