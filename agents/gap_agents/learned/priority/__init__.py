"""The priority-map policy, and the policy gradient that trains it."""
