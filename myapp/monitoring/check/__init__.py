"""`monark check`: looks an installation over, says what to do, and changes nothing."""
