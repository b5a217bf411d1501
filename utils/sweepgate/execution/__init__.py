"""What a config runs at a revision, and whether a change touched it.

job       the resolved job: `launch`, `starts` and `recipes` say how it starts, `runs` and `servers` what it
          runs, `facts`, `speculation` and `resources` what that means, and `path` which files can matter
reach     the configs that a change may touch, as `reach_search` finds them
compare   the proof that two commits run the same, as `verdicts`: `config_changes`, `file_changes`,
          `shell_changes`, and `attribution` for who made a change
listing   a script's commands as they are written, whichever job runs them
shell     reads and evaluates bash; only this package imports it
"""
