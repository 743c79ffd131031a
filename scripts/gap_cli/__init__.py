"""The `gap-env` command, and the public functions under it."""
