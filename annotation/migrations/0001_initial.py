import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Content",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("body", models.JSONField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Guideline",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task", models.CharField(max_length=40)),
                ("version", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="guidelines", to="accounts.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(max_length=300)),
                ("group", models.CharField(max_length=100)),
                ("subject", models.JSONField()),
                ("system_label", models.CharField(blank=True, max_length=100)),
                ("gold_label", models.CharField(blank=True, max_length=100)),
                ("free", models.PositiveIntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Waiting for votes"),
                            ("discussion", "In discussion"),
                            ("escalated", "With the panel"),
                            ("no_majority", "No majority"),
                            ("decided", "Decided"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="open",
                        max_length=12,
                    ),
                ),
                ("outcome", models.CharField(blank=True, max_length=100)),
                (
                    "source",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("gold", "an admin’s gold answer"),
                            ("imported", "imported votes"),
                            ("expert", "one expert"),
                            ("majority", "a majority of experts"),
                            ("panel", "a panel"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="items", to="annotation.content"
                    ),
                ),
                (
                    "origin",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="panel",
                        to="annotation.item",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Post",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="posts", to="annotation.item"
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="annotation.post"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task_name", models.CharField(max_length=40)),
                ("lease_minutes", models.PositiveIntegerField()),
                ("carries_votes", models.BooleanField()),
                ("size", models.PositiveIntegerField(default=0, help_text="The items that it opened with.")),
                (
                    "population",
                    models.JSONField(help_text="What the items were drawn from: a count per group and system label."),
                ),
                ("seed", models.PositiveIntegerField()),
                (
                    "imported_from",
                    models.CharField(
                        blank=True, help_text="Where its votes were cast, if not in Triad.", max_length=50
                    ),
                ),
                (
                    "opened_at",
                    models.DateTimeField(
                        help_text="Null while items are being written: nobody sees it yet.", null=True
                    ),
                ),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "guideline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="annotation.guideline"
                    ),
                ),
                (
                    "parent",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="arbitration",
                        to="annotation.round",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="rounds", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="item",
            name="round",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="items", to="annotation.round"
            ),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "actor",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="annotation.item",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="events", to="annotation.round"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("leased", "Reading it now"),
                            ("seated", "Seated by an admin"),
                            ("voted", "Voted"),
                            ("skipped", "Skipped"),
                            ("expired", "Lease ended"),
                            ("unseated", "Unseated by an admin"),
                            ("auditor", "Audited it, so not on its panel"),
                        ],
                        max_length=10,
                    ),
                ),
                ("slot", models.PositiveSmallIntegerField(null=True)),
                ("swapped", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "revealed_at",
                    models.DateTimeField(help_text="When this reviewer first saw the others' votes.", null=True),
                ),
                ("postponed", models.BooleanField(default=False)),
                ("blind_label", models.CharField(blank=True, max_length=100)),
                ("final_label", models.CharField(blank=True, max_length=100)),
                ("voted_at", models.DateTimeField(null=True)),
                ("seconds", models.FloatField(default=0)),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="annotation.item",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="annotation.round",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("phase", models.CharField(choices=[("blind", "Blind"), ("final", "After discussion")], max_length=5)),
                ("label", models.CharField(max_length=100)),
                ("reason", models.CharField(blank=True, max_length=100)),
                ("comment", models.TextField(blank=True)),
                ("seconds", models.FloatField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assignment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="votes", to="annotation.assignment"
                    ),
                ),
                (
                    "carried_from",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotation.vote",
                    ),
                ),
                (
                    "guideline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotation.guideline",
                    ),
                ),
                (
                    "supersedes",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="superseded_by",
                        to="annotation.vote",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="guideline",
            constraint=models.UniqueConstraint(fields=("study", "task", "version"), name="one_guideline_per_version"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("free__gt", 0)), fields=["round", "id"], name="items_with_a_free_seat"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["round", "status"], name="items_by_status"),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(fields=("round", "content"), name="one_item_per_content"),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["round", "reviewer", "item"], name="assignments_by_item"),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["round", "state", "reviewer"], name="assignments_by_state"),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["round", "reviewer", "voted_at"], name="assignments_by_time"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("item", "reviewer"), name="one_seat_per_reviewer"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("item", "slot"), name="one_reviewer_per_slot"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("slot__isnull", False), ("state__in", ("leased", "seated", "voted"))),
                    models.Q(
                        models.Q(("state__in", ("leased", "seated", "voted")), _negated=True), ("slot__isnull", True)
                    ),
                    _connector="OR",
                ),
                name="only_live_assignments_hold_slots",
            ),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "leased")), fields=("round", "reviewer"), name="one_lease"
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("supersedes", None)), fields=("assignment", "phase"), name="one_first_vote"
            ),
        ),
    ]
