"""The Judge protocol, its kinds, their prompts, and the one function that builds a judge from a rubric version."""
