"""What a candidate feature responds to: its tokens, and its counts on paraphrased pairs."""
