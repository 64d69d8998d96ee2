"""People's labels joined to judges' verdicts, and the figures and conclusions that follow."""
