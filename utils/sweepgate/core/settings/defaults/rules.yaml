# By rule id: `error`, `warning` or `off`, in `validate`, the gate, `plan` and `review`. docs/rules.md has the ids.
# A change is judged by the levels of its base. A fault that leaves nothing to plan or to check stays an error.
{}
