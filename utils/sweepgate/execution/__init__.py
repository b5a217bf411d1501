"""What a config runs at a revision, and whether a change touched it.

job       the resolved job: `launch`, `starts` and `recipes` say how it starts, `runs` and `servers` what it
          runs, `facts`, `speculation` and `resources` what that means, and `path` which files can
          matter, with `mentions` for those that are only named
digest    a point's digest, from its row and `file_digests`, which rest on `live_code`, `python_files`,
          `workflows`, `template_steps` and `text_readers`; `since` says why two digests differ
reach     the configs that a change may touch: `candidates` by names, then `reach_digests`, and `reach_direct`
          for arms with `srt-recipe`; `chains` shows the way to a changed line, `uses` what a file brings in
compare   the proof that two commits run the same, as `verdicts`: `config_changes`, `file_changes`,
          `shell_changes`, and `attribution` for who made a change
listing   a script's commands as they are written, whichever job runs them
shell     reads and evaluates bash; only this package imports it
"""
