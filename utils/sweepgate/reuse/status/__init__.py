"""If this PR merges now, will its results land?"""
