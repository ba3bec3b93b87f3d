"""Many runs become a series per state, and each series its steps."""
