"""What a run found, in a few sentences. Every figure in them is one that a cited row of its tables shows."""
