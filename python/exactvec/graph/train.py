"""Training on a graph."""

from exactvec.features.regression import fill_from_features
from exactvec.graph.model import Graph, GraphEmbedding
from exactvec.graph.pairs import GraphPairs
from exactvec.training import Training


def train_graph(pairs: GraphPairs, training: Training) -> GraphEmbedding:
    fitted, effects = training.solve(pairs), None
    if pairs.features and pairs.encoding and pairs.balance and not pairs.balance.share:
        # The features were not contexts, so they place the nodes that have no edge now.
        encoded, solution = pairs.encoding.encode(pairs.features), fitted.solution.fitted
        arrays, sums = [solution.words, fitted.vectors], solution.definition.row_sums
        effects = fill_from_features(encoded, sums, arrays, training.threads)
    graph = Graph(pairs.settings["directed"], pairs.settings["bipartite"])
    features = {"encoding": pairs.encoding, "balance": pairs.balance, "effects": effects}
    return training.model(GraphEmbedding, pairs, fitted, graph=graph, **features)
