# A fork's own fields, such as hicache-ratio. Each may stand on a config, a scenario item, an arm or a worker.
# It is copied into the rows, and a job gets it as a variable, such as HICACHE_RATIO or PREFILL_HICACHE_RATIO.
extra-fields: []
