#!/usr/bin/env bash
# The batch script. Containers and a share of the node's GPUs are given to a step, so it starts one.
exec srun "$@"
