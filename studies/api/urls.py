from django.urls import path

from accounts.api.records import routes_of
from studies.api import corpus, evaluation, features, llm, overview, personas, reviews

routes = [
    path("", overview.overview),
    path("reviews/<slug:name>/rounds/", reviews.Opening.as_view({"post": "create"})),
    path("llm-roles/", llm.roles),
    path("selection/", evaluation.Selection.as_view({"get": "read"})),
    path("situation/", evaluation.Situation.as_view({"get": "read"})),
    path("behaviour/", evaluation.Behaviour.as_view({"get": "read"})),
    *routes_of(
        {
            "traits": corpus.Traits,
            "facets": corpus.Facets,
            "situations": corpus.Situations,
            "suggestions": corpus.Suggestions,
            "pairs": corpus.Pairs,
            "paraphrases": corpus.Paraphrases,
            "questions": corpus.Questions,
            "trait-items": corpus.TraitItems,
            "ability-items": corpus.AbilityItems,
            "portraits": corpus.Portraits,
            "saes": features.Saes,
            "features": features.Features,
            "families": features.Families,
            "profiles": features.Profiles,
            "situation-responses": evaluation.SituationResponses,
            "behaviour-responses": evaluation.BehaviourResponses,
            "prompts": llm.Prompts,
            "llm-calls": llm.Calls,
            "personas": personas.Personas,
            "probes": personas.Probes,
            "bst-questions": personas.BstQuestions,
            "inventory-items": personas.InventoryItems,
            "turns": personas.Turns,
            "persona-types": personas.PersonaTypes,
            "manifold/members": personas.SampleMembers,
            "manifold/bst-answers": personas.BstAnswers,
            "manifold/triplets": personas.Triplets,
            "manifold/paths": personas.Paths,
            "manifold/dialogues": personas.Dialogues,
            "manifold/expressions": personas.Expressions,
        }
    ),
]
