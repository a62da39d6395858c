"""The best items to add to a basket, from rules."""

from tallytree.recommend.recommender import Recommendation, Recommender
from tallytree.recommend.vocabulary import UnknownItemWarning

__all__ = ["Recommendation", "Recommender", "UnknownItemWarning"]
