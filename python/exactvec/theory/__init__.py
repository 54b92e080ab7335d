"""The objects and experiments of "The Spectral Underpinning of word2vec" (Jaffe et al.)."""

from exactvec.support.imports import lazy_modules

__getattr__ = lazy_modules(__name__)
