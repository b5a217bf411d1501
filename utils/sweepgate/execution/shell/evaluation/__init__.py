"""Evaluates a script for every way it could run, without running anything.

Each module imports only those on the lines below its own:

    control                 sequences, branches and loops; `RUNNERS` says how each kind of statement runs
    commands                a simple command: its assignments and redirections, and what its name calls
    builtins, declarations  `cd`, `exit`, `export` and the others that change the shell
    conditions, printing    tests; commands whose output is modelled
    programs                other programs, and the variables that get through `srun` or `docker run`
    named_files             the files that a word names; `source`, `eval` and new shells
    functions               calls
    expansion               a word, into text or into a command's words
    arithmetic, patterns    `$(( ))`; matching text that is partly unknown
    machine                 `Shell`, which all of them are given
"""
