from django.db import models

from accounts.models import Study, User
from pipeline.llm.calls import Completion
from workers.models import Run


class Prompt(models.Model):
    """One version of a study's prompt for a role. It never changes; with none, the built-in prompt is version 0."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="prompts")
    role = models.CharField(max_length=30)
    version = models.PositiveIntegerField()
    text = models.TextField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-version"]
        constraints = [models.UniqueConstraint(fields=["study", "role", "version"], name="one_prompt_per_version")]


class Call(models.Model):
    """A finished call. It is saved at once, not with its shard, so that no failure makes a study pay for it twice."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="llm_calls")
    recipe = models.CharField(max_length=64, db_index=True, help_text="A hash of all that decides the reply.")
    role = models.CharField(max_length=30)
    prompt_version = models.PositiveIntegerField()
    model = models.CharField(max_length=250)
    subject = models.CharField(max_length=200)
    prompt = models.TextField()
    max_tokens = models.PositiveIntegerField()
    text = models.TextField()
    thinking = models.TextField()
    ended = models.BooleanField()
    prompt_tokens = models.PositiveIntegerField(null=True)
    reply_tokens = models.PositiveIntegerField(null=True)
    problem = models.TextField(help_text="Why the reply is unparsed. Empty if it was parsed.")
    reused = models.BooleanField(help_text="Copied from an earlier run, so it cost nothing.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "recipe"], name="one_call_per_recipe")]

    @property
    def completion(self) -> Completion:
        return Completion(self.text, self.thinking, self.ended, self.prompt_tokens, self.reply_tokens)
