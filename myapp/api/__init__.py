"""The REST door: tools that declare a route, served under `/api/v1`."""
