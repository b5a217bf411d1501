"""Reads bash, and works out what a script may run without running it.

`parsing` turns text into a tree, `evaluation` turns the tree into a trace, and the rest is shared:

    run           the way in: `Evaluator`
    script        a file's text and tree, whose nodes are those of `syntax`
    values        strings that are partly unknown, and statuses that are true, false or either
    state         the variables and functions at one point
    files         the files of a revision that a word may name
    trace         the result: what may run, and what could not be followed
    pruning       the spans that a trace shows to be without effect
    tokens        a script less its comments, its layout and such spans
    focus         shortcuts that skip the code which one question does not need
    slicing       the statements that have no say in whether some code runs
"""
