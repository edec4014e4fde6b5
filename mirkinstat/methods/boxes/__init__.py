"""Box clustering and plaid models: search, joint fitting and model selection."""
