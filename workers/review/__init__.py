"""Review by people: rounds, the raters' queue, their names, and the scorecard of their labels."""
