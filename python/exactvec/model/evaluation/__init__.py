"""Scores for a model, each with the fraction of the test that it could be given."""

from exactvec.model.evaluation.held_out import evaluate_likelihood, evaluate_links
from exactvec.model.evaluation.labels import evaluate_labels
from exactvec.model.evaluation.ranking import evaluate_interactions, evaluate_sessions
from exactvec.model.evaluation.score import Score
from exactvec.model.evaluation.words import evaluate_analogies, evaluate_similarity

__all__ = [
    "Score",
    "evaluate_analogies",
    "evaluate_interactions",
    "evaluate_labels",
    "evaluate_likelihood",
    "evaluate_links",
    "evaluate_sessions",
    "evaluate_similarity",
]
