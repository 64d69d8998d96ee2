"""The gate: intake, product rules, the judge and critic roles, and the ledger."""
