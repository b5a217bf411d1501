"""What a config runs at a revision, and whether a change touched it.

Three modules are the ways in, and each has its helpers:

    path     what some jobs run: `environment`, `jobs`, `convention`, `recipes`, `python_files`
    compare  the proof, as `verdicts`: `config_changes`, `file_changes`, `shell_changes`, `yaml_changes`,
             `line_diff`, and `attribution` for who made a change
    reach    the configs that a change may touch: `candidates` and `text_search` narrow them down,
             and `reach_search` evaluates the rest
"""
