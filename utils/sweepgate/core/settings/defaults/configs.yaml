# A fork's own fields, such as hicache-ratio. Each may stand on a config, a scenario item or an arm. It is
# copied into the rows, and a job gets it as a variable, such as HICACHE_RATIO.
extra-fields: []
