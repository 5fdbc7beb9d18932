"""Decide what extracted records mean, once for all formats: roles, launches, names, steps, clock and tokens.

1. `reading.read` gives a file's logs, with the role of each column settled.
2. `groups.groups_of` gathers the logs that are read as one, such as the event files of a folder.
3. `build.runs_of` cuts a group into its trainings, and makes a `Run` of each.
"""
