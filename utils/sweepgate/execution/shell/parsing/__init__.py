"""Turns text into the tree of `shell.syntax`.

`grammar` asks tree-sitter where the statements are, and `tree` builds the compound ones. `simple` reads
what lies inside one statement, with `words` for quotes and expansions.
"""
