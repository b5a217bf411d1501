"""May this change merge? Validation, the gate, review and sign-off."""
