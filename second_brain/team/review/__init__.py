"""Deep review: all of it but the judgement, which subagents of the person's session give."""
