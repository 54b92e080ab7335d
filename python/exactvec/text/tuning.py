"""The constants of text, and how each was found. No stored file depends on them."""

# The keys that make up this fraction of the tokens, from the rarest, set the subsampling. On the
# novels, less costs analogies and more costs similarity; the dictionaries hardly mind.
SPARED_FRACTION = 0.21
# The bootstrap cuts longer documents, so that a corpus on one line still has many. Not searched.
MOST_DOCUMENT_TOKENS = 1000
# A phrase's least normalised PMI. On the novels, 0.4 joins "it is" and "there was", and 0.6 joins
# under 1% of the tokens. The least count is the default `min_count`, and was not searched.
PHRASE_SCORE = 0.5
LEAST_PHRASE_COUNT = 5
# In a document, a word of this frequency weighs half (bench/documents.py --weights).
HALF_WEIGHT_FREQUENCY = 0.01
# An inferred word's weight. On the fortunes, 1 was worse than leaving it out, and this is not.
INFERRED_WEIGHT = 0.5
