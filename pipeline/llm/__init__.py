"""An LLM that reads and writes for a study, behind an OpenAI-compatible endpoint or on the worker itself."""
