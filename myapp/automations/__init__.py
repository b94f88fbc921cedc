"""Automations: graphs of steps, their triggers, and their durable runs."""
