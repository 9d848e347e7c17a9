import csv

import pytest
from django.urls import reverse

from pipeline.errors import TriadError
from studies.corpus.contents import in_use
from studies.corpus.models import ContrastPair, Paraphrase
from studies.exports import DATASETS
from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.imports.paraphrases import ParaphraseImporter
from studies.imports.traits import STARTER
from tests.jobs import TINY_CHAIN, finish, load_small_corpus, load_text, run_stage, run_tiny_chain


@pytest.fixture
def study(cast, tmp_path, tiny_model):
    load_small_corpus(cast.study, tmp_path)
    run_tiny_chain(cast.study, tiny_model(), "retrieve")
    return cast.study


def load_paraphrases(study, folder, rows):
    with (folder / "paraphrases.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("original_clause", "original_high", "clause", "high", "low"), *rows])
    return load(kind=ParaphraseImporter, path=folder / "paraphrases.csv", slug=study.slug)


def rows(study):
    return list(DATASETS["profiles"](study))


def test_without_paraphrases_the_tokens_are_shown_and_the_test_is_absent(study, cast, client):
    client.force_login(cast.analyst)
    assert rows(study) == [] and "No results yet" in client.get(reverse("profiles", args=[study.slug])).text
    finish(study, "characterise", top=2)
    found = rows(study)
    assert [row["rank"] for row in found] == [1, 2, 1, 2]
    for row in found:
        assert [row["top_tokens"][pole]["firing_texts"] for pole in ("high", "low")] == [row["high"], row["low"]]
        assert row["paraphrased_high"] is row["paraphrased_holds"] is None
    assert client.get(reverse("profiles", args=[study.slug])).text.count("No paraphrases") == 4
    page = client.get(reverse("feature", args=[study.slug, found[0]["feature"]])).text
    assert '<mark class="heat heat-5"' in page and "Top tokens in high texts" in page


def test_a_feature_holds_only_for_the_same_pole_and_the_newest_paraphrase_counts(study, tmp_path):
    # The same texts, cut elsewhere into clause and reaction, must give the same counts.
    pairs = list(in_use(ContrastPair, study))
    for pair in pairs:
        Paraphrase.objects.create(study=study, pair=pair, high=pair.texts[0], low=pair.texts[1], digest=str(pair.pk))
    assert finish(study, "characterise", top=2).summary["hold"] == 4
    assert all((row["paraphrased_high"], row["paraphrased_low"]) == (row["high"], row["low"]) for row in rows(study))

    assert load_paraphrases(study, tmp_path, [(p.clause, "", p.clause, p.low, p.high) for p in pairs]).added
    assert {row["status"] for row in rows(study)} == {"stale"}
    assert finish(study, "characterise", top=2).summary["hold"] == 0
    assert all((row["paraphrased_low"], row["paraphrased_high"]) == (row["high"], row["low"]) for row in rows(study))


def test_named_features_are_kept_when_nothing_passes(study, cast, client):
    best = study.runs.get(stage="retrieve").candidates.filter(trait__name="Extraversion").first()
    also = f"extraversion:{best.sae.layer}:{best.index}, Extraversion:1:63"
    named = finish(study, "retrieve", min_difference=1, also=also).candidates.all()
    assert [(each.rank, each.named, each.passes) for each in named] == [(1, True, False), (2, True, False)]
    assert (named[0].high, named[0].low, named[0].q, named[0].phi) == (best.high, best.low, best.q, best.phi)
    finish(study, "characterise", top=1)
    client.force_login(cast.analyst)
    assert client.get(reverse("profiles", args=[study.slug])).text.count("named, below the thresholds") == 2


def test_a_named_feature_that_cannot_exist_is_refused(study):
    for name, advice in {
        "Extraversion:1": "trait:layer:index",
        "Charm:1:0": "no trait “Charm”",
        "Neuroticism:1:0": "left out",
        "Extraversion:3:0": "not searched",
        "Extraversion:1:64": "0 to 63",
    }.items():
        with pytest.raises(TriadError, match=advice):
            run_stage(study, "retrieve", **TINY_CHAIN["retrieve"], traits="Extraversion", also=name)


def test_every_starter_pair_gets_its_paraphrase_once(cast):
    for kind in ("situations", "pairs"):
        load(kind=KINDS[kind], path=STARTER / f"{kind}.csv", slug="lab")
    first, second = (load(kind=ParaphraseImporter, path=STARTER / "paraphrases.csv", slug="lab") for _ in range(2))
    assert (first.problems, first.added, second.added, second.skipped) == ([], 600, 0, 600)
    assert len(set(Paraphrase.objects.values_list("pair", flat=True))) == ContrastPair.objects.count()


def test_a_shared_or_empty_clause_is_settled_by_the_high_reaction(cast, tmp_path):
    pairs = ["At noon,I sing.,I hide.", "At noon,I dance.,I sit.", ",I chat.,I nod."]
    load_text(
        cast.study, "pairs", "\n".join(["trait,clause,high,low", *(f"Extraversion,{p}" for p in pairs)]), tmp_path
    )
    bad = {
        ("At noon", "", "", "a", "b"): "original_high",
        ("At dusk", "", "", "a", "b"): "No contrast pair",
        ("", "", "", "a", "b"): "is empty",
        ("", "I chat.", "", "a", "a"): "are the same",
        ("", "I chat.", "", "I chat.", "I nod."): "word for word",
    }
    problems = load_paraphrases(cast.study, tmp_path, bad).problems
    assert all(words in each["problem"] for words, each in zip(bad.values(), problems, strict=True))
    load_paraphrases(cast.study, tmp_path, [("at  noon", "I dance.", "", "a", "b"), ("", "I chat.", "", "c", "d")])
    assert dict(Paraphrase.objects.values_list("high", "pair__high")) == {"a": "I dance.", "c": "I chat."}
