"""Scanpaths as a plain table with a row for each fixation, and the agent that replays one."""
