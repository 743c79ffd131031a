"""Run folders: their files, formats and checks."""
