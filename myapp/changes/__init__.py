"""An agent's writes: proposed on a card, carried out as shown, and undone. It knows no conversation."""
