"""The LLM's work for a study: its roles, their prompts, and every call that was made."""
