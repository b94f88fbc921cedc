"""Stripe. Nothing here is called inside a transaction, and its library is imported on first use."""
