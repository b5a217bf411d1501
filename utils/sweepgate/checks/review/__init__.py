"""Review rules that need only the tree. `run.review_change` applies them all."""
