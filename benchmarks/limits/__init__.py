"""Each stated limit, tried just under and far over."""
