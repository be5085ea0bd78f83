"""The steps that both jobs share, and the interface that a job implements."""
