"""The triad paper's tables and figures."""

from collections import Counter
from dataclasses import replace

from annotation.tasks import VALID
from studies import paper
from studies.charts import heat_map
from studies.corpus.gate import AUDITED, PROVISIONAL, STALE, gate_of
from studies.corpus.models import ContrastPair
from studies.evaluation.charts import dose_response, gains_and_costs
from studies.evaluation.running import SCORINGS
from studies.features.evidence import Evidence, chosen_in
from studies.profiles.models import Profile
from studies.profiles.views import heat
from studies.report.exhibits import Exhibits, Figure, Number, Row, Source, Sources, Table, count, estimate
from workers.current import ancestry
from workers.stages import Json

TOKENS, ABILITIES_DRAWN = 10, 10


def feature_source(sources: Sources, evidence: Evidence, product: str, key: int, page: str = "") -> Source:
    """A result that rests on one feature is audited when that feature is."""
    outline, run = evidence.outlines[key], sources.runs[product]
    own, decision = sources.url("feature", key, run=run.pk), evidence.decided.get(outline.content_hash)
    votes = sources.url("item", decision.round_id, decision.item_id) if decision else ""
    return Source(STALE if product in sources.stale else evidence.status(outline), run, page or own, votes)


def evidence_behind(sources: Sources, product: str) -> Evidence:
    if product not in sources.stale:
        return sources.evidence
    return Evidence(sources.study, sources.runs[product])


def corpus(sources: Sources) -> Exhibits:
    gate, counts = gate_of(sources.study), Counter[tuple[str, str]]()
    rounds = {}
    for (situation, _), facet in gate.corpus.claims.items():
        counts[facet.trait.name, gate.status(situation, facet.pk)] += 1
        if decision := gate.decision(situation, facet.pk):
            rounds[facet.trait.name] = decision.round_id
    pairs, rows = {each.trait.name: len(each.ids) for each in gate.usable(ContrastPair)}, []
    for trait in sources.traits.values():
        if total := sum(number for (name, _), number in counts.items() if name == trait):
            votes = sources.url("items", rounds[trait], group=trait) if trait in rounds else ""
            source = Source(
                PROVISIONAL if counts[trait, PROVISIONAL] else AUDITED,
                None,
                sources.url("situations", trait=trait),
                votes,
            )
            numbers = [count(each) for each in (total, total - counts[trait, PROVISIONAL], counts[trait, AUDITED])]
            used = count(pairs.get(trait, 0), sources.url("pairs", trait=trait))
            rows.append(Row([trait, *numbers, used, str(paper.SITUATIONS.get(trait, ""))], source))
    header = ["Trait", "Situations", "Decided by experts", "Facet confirmed", "Pairs in use", "Paper"]
    yield Table(
        "situations",
        "Situations for each trait",
        "",
        header,
        rows,
        "Table 3",
        "The paper's column counts its situations.",
    )


def candidates(sources: Sources) -> Exhibits:
    if "candidates" not in sources.runs:
        return
    evidence, rows = sources.evidence, []
    product = next(
        each for each in ("verdicts", "families", "candidates") if evidence.runs.get(each) == sources.runs.get(each, 0)
    )
    for key, trait in sources.traits.items():
        if own := [each for each in evidence.outlines.values() if each.trait == key]:
            decided = [evidence.decided[each.content_hash] for each in own if each.content_hash in evidence.decided]
            tallies = (len(own), sum(bool(each.families) for each in own), sum(each.judge == VALID for each in own))
            numbers = map(count, (*tallies, len(decided), sum(each.label == VALID for each in decided)))
            votes = sources.url("items", decided[-1].round_id, group=trait) if decided else ""
            rows.append(Row([trait, *numbers], replace(sources.source(product, "features", trait=trait), votes=votes)))
    note = sources.runs[product].summary["headline"] + " In the paper, the judge kept 286 of 723, and experts 138."
    header = ["Trait", "Candidates", "Probed", "Kept by the judge", "Decided by experts", "Kept by experts"]
    yield Table("candidates", "From candidates to valid features", note, header, rows, "Appendix A.4")


def _featured(sources: Sources) -> list[Profile]:
    """For each trait its chosen feature, or else its best ranked."""
    selection = sources.runs.get("selection")
    chosen = chosen_in(selection)
    listed = sources.runs["profiles"].profiles.values_list("candidate__trait", "candidate")
    best = dict([*reversed(listed), *(each for each in listed if each[1] in chosen)])
    profiles = sources.runs["profiles"].profiles.filter(candidate__in=best.values())
    return list(profiles.select_related("candidate__sae", "candidate__trait"))


def profiles(sources: Sources) -> Exhibits:
    if "profiles" not in sources.runs:
        return
    evidence, featured = evidence_behind(sources, "profiles"), _featured(sources)
    shown = [
        (each, each.candidate, feature_source(sources, evidence, "profiles", each.candidate_id)) for each in featured
    ]
    rows = [
        Row(
            [
                candidate.trait.name,
                f"{candidate.sae.layer}, {candidate.index}",
                *map(count, (candidate.pairs, candidate.high, candidate.low)),
                Number(candidate.q, "p"),
                *map(count, (profile.paraphrases, profile.high, profile.low)),
                {True: "yes", False: "no", None: "–"}[profile.holds],
                ", ".join(map(str, paper.COUNTS.get(candidate.trait.name, ()))),
            ],
            source,
        )
        for profile, candidate, source in shown
    ]
    header = [
        "Trait",
        "Layer and feature",
        "Pairs",
        "High",
        "Low",
        "q",
        "Paraphrased pairs",
        "High again",
        "Low again",
        "Holds",
        "Paper",
    ]
    note = (
        "The texts on which each trait's chosen feature fires, or its best ranked where the chosen one has no profile."
    )
    yield Table(
        "activations",
        "Activation on original and paraphrased pairs",
        note,
        header,
        rows,
        "Table 1",
        "The paper's four counts are of 500 pairs.",
    )
    for profile, candidate, source in shown:
        title, poles = f"{candidate.trait} ({str(candidate).lower()})", ("high", "low")
        for pair in profile.examples[:1]:
            texts = [(pole.capitalize(), heat(trace, profile.peak)) for pole, trace in zip(poles, pair, strict=True)]
            note = "The pair on which it fires most. Darker is stronger."
            yield Figure(
                f"heat-{candidate.trait_id}",
                f"Token activations: {title}",
                note,
                heat_map(texts, title),
                source,
                "Figure 2",
            )
        pole = poles[candidate.difference < 0]
        rows = [
            Row(
                [
                    f"‘{row['token']}’",
                    count(row["count"]),
                    *(Number(row[f"share_of_{of}"], ".1%") for of in ("pool", "texts")),
                ],
                source,
            )
            for row in profile.tokens[pole]["rows"][:TOKENS]
        ]
        note = f"The three strongest tokens of each {pole} text on which it fires, pooled."
        header = ["Token", "Count", "Of the pool", "Of the texts"]
        yield Table(
            f"tokens-{candidate.trait_id}", f"Top tokens: {title}", note, header, rows, "Tables 6 to 10", folded=True
        )


def tested(sources: Sources, product: str) -> list[tuple[Json, Json, Source]]:
    """Each table of a test, with its trait's feature."""
    if not (run := sources.runs.get(product)):
        return []
    selection = ancestry(run)["selection"] if product in sources.stale else sources.runs["selection"]
    evidence = evidence_behind(sources, product)
    features = {each["name"]: each for each in selection.summary["features"]}
    found = []
    for table in sorted(
        run.summary["tables"],
        key=lambda each: (run.params["scoring"].index(each["scoring"]), features[each["trait"]]["trait"]),
    ):
        page = sources.url("responses", run=run.pk, scoring=table["scoring"], trait=table["trait"])
        feature = features[table["trait"]]
        found.append((table, feature, feature_source(sources, evidence, product, feature["candidate"], page)))
    return found


def situation(sources: Sources) -> Exhibits:
    tables = tested(sources, "situation results")
    for scoring in dict.fromkeys(table["scoring"] for table, _, _ in tables):
        rows, own = [], [each for each in tables if each[0]["scoring"] == scoring]
        for table, _, source in own:
            for row in (each for each in table["rows"] if not each["method"].startswith("random")):
                published = paper.SITUATION.get(table["trait"], {}).get((row["method"], row["alpha"]))
                condition = (
                    row["method"][0].upper()
                    + row["method"][1:]
                    + (f" {row['alpha']:+g}".replace("-", "−") if row["alpha"] else "")
                )
                change = estimate(row[f"{table['measure']}_change"], "+z.2f") if row["alpha"] else ""
                numbers = [count(table["items"]), estimate(row["score"]), Number(row["valid_rate"], ".0%"), change]
                rows.append(
                    Row(
                        [table["trait"], condition, *numbers, "{:.2f}, {:.0%}".format(*published) if published else ""],
                        source,
                    )
                )
        header = ["Trait", "Condition", "Items", "Trait score", "Valid", f"Change in {own[0][0]['measure']}", "Paper"]
        note = "The share of high-pole choices among valid answers. Changes are paired with the baseline."
        published_note = "The paper's score and valid rate are for open replies."
        yield Table(
            f"situation-{scoring}",
            f"Situational responses: {SCORINGS[scoring].lower()}",
            note,
            header,
            rows,
            "Table 2",
            published_note,
        )
    for table, feature, source in tables:
        if table["scoring"] == tables[0][0]["scoring"] and (svg := dose_response(table)):
            note = "The feature in blue, with its intervals, and random directions of its norm in grey."
            yield Figure(f"dose-{feature['trait']}", f"Dose and response: {table['trait']}", note, svg, source)


def behaviour(sources: Sources) -> Exhibits:
    for table, feature, source in (tables := tested(sources, "behaviour results")):
        name, title, rows = f"{feature['trait']}-{table['scoring']}", table["trait"], []
        if table["scoring"] == tables[0][0]["scoring"]:
            note = "The abilities that the two directions part most, with their numbers of items."
            yield Figure(
                f"gains-{name}",
                f"Gains and costs: {title}",
                note,
                gains_and_costs(table, ABILITIES_DRAWN),
                source,
                "Figure 3",
            )
        for row in table["rows"]:
            accuracies = [Number((row[each] or {}).get("value")) for each in ("low", "baseline", "high")]
            changes = [
                cell
                for change in (row["low_change"], row["high_change"])
                for cell in (estimate(change, "+z.2f"), Number((change or {}).get("q"), "p"))
            ]
            published = ", ".join(f"{each:.2f}" for each in paper.BEHAVIOUR.get(title, {}).get(row["ability"], ()))
            valid = Number(min(row["valid_rate"].values()), ".0%")
            rows.append(
                Row([row["ability"].capitalize(), count(row["items"]), valid, *accuracies, *changes, published], source)
            )
        header = [
            "Ability",
            "Items",
            "Least valid",
            "Down",
            "Unsteered",
            "Up",
            "Change down",
            "q down",
            "Change up",
            "q up",
            "Paper",
        ]
        note = f"Accuracy at alpha −1, 0 and +1, scored by {SCORINGS[table['scoring']].lower()}. "
        note += "q is corrected over the trait's abilities and both directions."
        yield Table(
            f"behaviour-{name}", f"Interpersonal abilities: {title}", note, header, rows, "Tables 11 to 15", folded=True
        )
