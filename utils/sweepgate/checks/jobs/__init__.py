"""Holds each arm to the job that it resolves to. Only a proved contradiction is an error.

starting  the job can start: its script, recipe and sourced files exist, and nothing gives up on it
sizes     it takes the workers and GPUs that its row reports
labels    its servers are what the other fields of the row say
faults    what those three share
scope     the arms that a change alters or reaches
verdict   the way in, for the rules in checks/review/rules/jobs.py and checks/validate/jobs.py
"""
