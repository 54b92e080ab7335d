"""The result: `Embedding`, its files, its queries and its scores."""

from exactvec.support.imports import lazy_modules

__getattr__ = lazy_modules(__name__)
