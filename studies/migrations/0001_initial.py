import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("workers", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=40)),
                ("file_name", models.CharField(max_length=255)),
                ("sha256", models.CharField(max_length=64)),
                ("credit", models.TextField(blank=True)),
                ("licence", models.CharField(blank=True, max_length=200)),
                ("added", models.PositiveIntegerField(default=0)),
                ("published_at", models.DateTimeField(help_text="Until then, its rows are hidden.", null=True)),
                (
                    "beat_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Null once it has been given up.", null=True
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="batches", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Candidate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("index", models.PositiveIntegerField()),
                ("rank", models.PositiveIntegerField()),
                ("pairs", models.PositiveIntegerField()),
                ("high", models.PositiveIntegerField()),
                ("low", models.PositiveIntegerField()),
                ("p", models.FloatField()),
                ("q", models.FloatField()),
                ("facets", models.JSONField(help_text="For each facet: the high count, the low count and the pairs.")),
                ("phi", models.FloatField()),
                (
                    "named",
                    models.BooleanField(
                        default=False, help_text="It was asked for by layer and index, and is ranked first."
                    ),
                ),
                (
                    "passes",
                    models.BooleanField(
                        default=True, help_text="It meets the run's thresholds. Only a named one may not."
                    ),
                ),
                (
                    "control",
                    models.BooleanField(
                        default=False,
                        help_text="A random direction with this feature's layer and norm. Its run is a probing run.",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="candidates", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["trait_id", "rank"],
            },
        ),
        migrations.CreateModel(
            name="Dialogue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("point", models.PositiveIntegerField()),
                ("share", models.FloatField(help_text="Of the way, from 0 to 1.")),
                ("replies", models.JSONField()),
                ("traits", models.JSONField(help_text="The inventory's scores, from 1 to 5.")),
                ("consistency", models.FloatField(null=True)),
                ("repetition", models.FloatField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="dialogues", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["path_id", "point"],
            },
        ),
        migrations.CreateModel(
            name="Expression",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "score",
                    models.PositiveIntegerField(help_text="Null if the LLM's reply could not be parsed.", null=True),
                ),
                (
                    "dialogue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.dialogue"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="expressions", to="workers.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Facet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("also_called", models.CharField(blank=True, max_length=100)),
                ("definition", models.TextField()),
                ("high", models.TextField()),
                ("low", models.TextField()),
                ("source", models.CharField(max_length=100)),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ContrastPair",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("clause", models.TextField(blank=True)),
                ("high", models.TextField()),
                ("low", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
                (
                    "facet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.facet"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Persona",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("text", models.TextField()),
                ("name", models.CharField(blank=True, max_length=200)),
                ("type", models.CharField(blank=True, max_length=100)),
                (
                    "group",
                    models.CharField(
                        blank=True, help_text="A stratum within its type, such as a book.", max_length=200
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField(help_text="Its row in the run's arrays.")),
                ("type", models.CharField(blank=True, max_length=100)),
                (
                    "validation",
                    models.BooleanField(
                        help_text="Layers and distances are chosen on these, and scored on the others."
                    ),
                ),
                ("replies", models.JSONField(default=list, help_text="To the probes.")),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="members", to="workers.run"
                    ),
                ),
                (
                    "persona",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.persona"
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="PersonaPath",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("row", models.PositiveIntegerField()),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                ("group", models.CharField(max_length=20)),
                ("deviation", models.FloatField()),
                ("method", models.CharField(max_length=40)),
                ("layer", models.PositiveIntegerField()),
                ("adherence", models.FloatField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="paths", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["row"],
            },
        ),
        migrations.AddField(
            model_name="dialogue",
            name="path",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.personapath"
            ),
        ),
        migrations.CreateModel(
            name="PersonaType",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("type", models.CharField(max_length=100)),
                (
                    "persona",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.persona"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="persona_types", to="workers.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Probe",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("text", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ProbingQuestion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("text", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "facet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.facet"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("peak", models.FloatField(help_text="Its largest activation on the trait's pairs.")),
                (
                    "examples",
                    models.JSONField(
                        help_text="Some pairs: the high and the low text, as tokens with their activations."
                    ),
                ),
                ("tokens", models.JSONField(help_text="For each pole, the table of the tokens where it fires most.")),
                ("paraphrases", models.PositiveIntegerField(help_text="The paraphrased pairs.", null=True)),
                ("high", models.PositiveIntegerField(null=True)),
                ("low", models.PositiveIntegerField(null=True)),
                ("q", models.FloatField(help_text="Among the features that were profiled for the trait.", null=True)),
                (
                    "holds",
                    models.BooleanField(
                        help_text="It meets retrieval's thresholds there, and for the same pole.", null=True
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="profiles", to="studies.candidate"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="profiles", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["candidate__trait_id", "candidate__rank"],
            },
        ),
        migrations.CreateModel(
            name="Prompt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.CharField(max_length=30)),
                ("version", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="prompts", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["-version"],
            },
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=60)),
                ("path", models.CharField(max_length=300)),
                ("size", models.PositiveBigIntegerField()),
                ("sha256", models.CharField(max_length=64)),
                ("manifest", models.JSONField(help_text="The same as in the zip.")),
                ("frozen_at", models.DateTimeField()),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="release", to="workers.run"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="releases", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Response",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "trait",
                    models.CharField(
                        blank=True, help_text="Empty for a baseline that all traits share.", max_length=100
                    ),
                ),
                (
                    "item",
                    models.PositiveBigIntegerField(
                        help_text="A TraitItem or an AbilityItem, according to the run's stage."
                    ),
                ),
                ("scoring", models.CharField(max_length=12)),
                ("method", models.CharField(max_length=20)),
                ("alpha", models.FloatField()),
                ("choice", models.PositiveSmallIntegerField(null=True)),
                (
                    "hit",
                    models.BooleanField(help_text="A high-pole option, or the right one. Null if invalid.", null=True),
                ),
                ("margin", models.FloatField(null=True)),
                ("reply", models.TextField(blank=True)),
                ("invalid", models.CharField(blank=True, max_length=40)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="responses", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ResponseFamily",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("alphas", models.JSONField()),
                (
                    "replies",
                    models.JSONField(
                        help_text="For each alpha: the text, and whether it ended before the token limit."
                    ),
                ),
                (
                    "recipe",
                    models.CharField(db_index=True, help_text="A hash of all that decides the replies.", max_length=64),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="families", to="studies.candidate"
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.probingquestion"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="families", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="SaeFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("layer", models.PositiveIntegerField()),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the file. With layer and index, it identifies a feature.", max_length=64
                    ),
                ),
                ("path", models.CharField(max_length=300)),
                ("features", models.PositiveIntegerField()),
                ("phi_source", models.CharField(max_length=200)),
                ("quality", models.JSONField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="saes", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["layer"],
            },
        ),
        migrations.AddField(
            model_name="candidate",
            name="sae",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.saefile"
            ),
        ),
        migrations.CreateModel(
            name="SampledPair",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.contrastpair"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sampled_pairs", to="workers.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Situation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("key", models.CharField(help_text="The id that pairs and questions use in files.", max_length=100)),
                ("category", models.CharField(blank=True, max_length=200)),
                ("text", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="probingquestion",
            name="situation",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.situation"
            ),
        ),
        migrations.AddField(
            model_name="contrastpair",
            name="situation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.situation"
            ),
        ),
        migrations.CreateModel(
            name="StoredArray",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=60)),
                (
                    "first",
                    models.PositiveIntegerField(help_text="Where its rows stand among those of the other shards."),
                ),
                ("path", models.CharField(max_length=300)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="arrays", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["first"],
            },
        ),
        migrations.CreateModel(
            name="Suggestion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "facet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.facet"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "situation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="suggestions", to="studies.situation"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Trait",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("also_called", models.CharField(blank=True, max_length=100)),
                ("definition", models.TextField()),
                ("high", models.TextField()),
                ("low", models.TextField()),
                ("source", models.CharField(max_length=100)),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="traits", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Portrait",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("high", models.TextField()),
                ("low", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
                (
                    "trait",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.trait"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="facet",
            name="trait",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="facets", to="studies.trait"
            ),
        ),
        migrations.AddField(
            model_name="candidate",
            name="trait",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.trait"),
        ),
        migrations.CreateModel(
            name="TraitItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("split", models.CharField(choices=[("test", "Test"), ("development", "Development")], max_length=12)),
                ("stem", models.TextField()),
                ("high", models.JSONField()),
                ("low", models.JSONField()),
                ("statement", models.TextField(blank=True, help_text="Items that share one are resampled together.")),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
                (
                    "trait",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.trait"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Triplet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("labels", models.CharField(help_text="The behavioural distance that it was mined by.", max_length=20)),
                ("anchor", models.PositiveIntegerField()),
                ("positive", models.PositiveIntegerField()),
                ("negative", models.PositiveIntegerField()),
                ("near", models.FloatField(null=True)),
                ("far", models.FloatField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="triplets", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("position", models.PositiveIntegerField()),
                ("text", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=40)),
                ("file_name", models.CharField(max_length=255)),
                (
                    "path",
                    models.CharField(
                        blank=True, help_text="In storage. Empty once the file is deleted.", max_length=200
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                ("outcome", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="For a large file.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="uploads", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("selected", models.BooleanField()),
                ("shifts", models.PositiveIntegerField(help_text="Its families that shift.")),
                (
                    "unparsed",
                    models.PositiveIntegerField(
                        default=0, help_text="Unreadable family verdicts, if they leave it neither kept nor rejected."
                    ),
                ),
                (
                    "orientation",
                    models.SmallIntegerField(help_text="The sign of alpha that moves replies toward the high pole."),
                ),
                ("trait", models.JSONField(help_text="The trait as it was described then.")),
                (
                    "content_hash",
                    models.CharField(
                        help_text="Of what an auditor sees, which is how their votes find it.", max_length=64
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="verdicts", to="studies.candidate"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="verdicts", to="workers.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FamilyVerdict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "finding",
                    models.CharField(
                        choices=[
                            ("shift", "shift"),
                            ("no_shift", "no_shift"),
                            ("incoherent", "incoherent"),
                            ("invalid", "invalid"),
                            ("unparsed", "unparsed"),
                        ],
                        max_length=12,
                    ),
                ),
                ("direction", models.SmallIntegerField()),
                ("reason", models.TextField()),
                ("evidence", models.JSONField()),
                (
                    "family",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="verdicts",
                        to="studies.responsefamily",
                    ),
                ),
                (
                    "verdict",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="families", to="studies.verdict"
                    ),
                ),
            ],
            options={
                "ordering": ["family_id"],
            },
        ),
        migrations.CreateModel(
            name="AbilityItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("language", models.CharField(max_length=2)),
                ("scene", models.JSONField()),
                ("abilities", models.JSONField(help_text="Among the 32.")),
                ("unknown_labels", models.JSONField(help_text="Labels of its file that name none of them.")),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("run", None)),
                        fields=("study", "digest"),
                        name="one_abilityitem_per_content",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="BstAnswers",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("choices", models.JSONField(default=list)),
                ("replies", models.JSONField(default=list)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="bst_answers", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [models.UniqueConstraint(fields=("run", "number"), name="one_bst_answers_per_number")],
            },
        ),
        migrations.CreateModel(
            name="BstQuestion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("construct", models.CharField(max_length=100)),
                ("text", models.TextField()),
                ("options", models.JSONField(default=list)),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("run", None)),
                        fields=("study", "digest"),
                        name="one_bstquestion_per_content",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "recipe",
                    models.CharField(db_index=True, help_text="A hash of all that decides the reply.", max_length=64),
                ),
                ("role", models.CharField(max_length=30)),
                ("prompt_version", models.PositiveIntegerField()),
                ("model", models.CharField(max_length=250)),
                ("subject", models.CharField(max_length=200)),
                ("prompt", models.TextField()),
                ("max_tokens", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("thinking", models.TextField()),
                ("ended", models.BooleanField()),
                ("prompt_tokens", models.PositiveIntegerField(null=True)),
                ("reply_tokens", models.PositiveIntegerField(null=True)),
                ("problem", models.TextField(help_text="Why the reply is unparsed. Empty if it was parsed.")),
                ("reused", models.BooleanField(help_text="Copied from an earlier run, so it cost nothing.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="llm_calls", to="workers.run"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("run", "recipe"), name="one_call_per_recipe")],
            },
        ),
        migrations.CreateModel(
            name="InventoryItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("text", models.TextField()),
                ("trait", models.CharField(max_length=100)),
                ("reversed", models.BooleanField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("run", None)),
                        fields=("study", "digest"),
                        name="one_inventoryitem_per_content",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Paraphrase",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its content, so that a repeated import adds nothing.", max_length=64
                    ),
                ),
                ("source", models.CharField(help_text="Who wrote it, as its file says.", max_length=100)),
                ("retired", models.BooleanField(default=False)),
                ("clause", models.TextField(blank=True)),
                ("high", models.TextField()),
                ("low", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="studies.batch",
                    ),
                ),
                (
                    "pair",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.contrastpair"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="Null if it was imported.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workers.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("run", None)), fields=("study", "digest"), name="one_paraphrase_per_content"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="persona",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_persona_per_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="one_member_per_number"),
        ),
        migrations.AddConstraint(
            model_name="probe",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_probe_per_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="prompt",
            constraint=models.UniqueConstraint(fields=("study", "role", "version"), name="one_prompt_per_version"),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="one_release_per_name"),
        ),
        migrations.AddConstraint(
            model_name="situation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_situation_per_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="probingquestion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_probingquestion_per_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="contrastpair",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_contrastpair_per_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="suggestion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_suggestion_per_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="trait",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="one_trait_per_name"),
        ),
        migrations.AddConstraint(
            model_name="portrait",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_portrait_per_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="facet",
            constraint=models.UniqueConstraint(fields=("trait", "name"), name="one_facet_per_name"),
        ),
        migrations.AddConstraint(
            model_name="traititem",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_traititem_per_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run", None)), fields=("study", "digest"), name="one_turn_per_content"
            ),
        ),
    ]
