"""Evaluates a script for every way it could run, without running anything.

Each module imports only those on the lines below its own:

    control                 sequences and branches; `RUNNERS` says how each kind of statement runs
    loops                   `for` and `while`
    commands                a simple command: its assignments and redirections, and what its name calls
    builtins, declarations  `cd`, `exit`, `export` and the others that change the shell
    conditions, printing    tests; commands whose output is modelled
    programs                other programs, and the scripts that they start
    routes                  the variables that get through `srun`, `docker run` and the like
    sourcing                `source` and `eval`
    mentions, locating      the repository's files that a word names
    processes               new shells
    functions               calls
    expansion               a word, into text or into a command's words
    parameters              `${name...}`
    arithmetic, quoting     `$(( ))`; splitting and globs
    patterns                matching text that is partly unknown
    machine                 `Shell`, which all of them are given
"""
