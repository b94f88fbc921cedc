"""The ledger of payments, plans with their subscriptions, and Stripe."""
