# For editors and type checkers, which cannot follow the lazy imports of __init__.py.
from exactvec.estimator import ExactEmbedding as ExactEmbedding
from exactvec.fitting import fit as fit
from exactvec.graph.builder import graph_pairs as graph_pairs
from exactvec.jobs import load as load
from exactvec.jobs import load_pairs as load_pairs
from exactvec.matrix.baskets import basket_pairs as basket_pairs
from exactvec.matrix.builder import matrix_pairs as matrix_pairs
from exactvec.matrix.points import point_pairs as point_pairs
from exactvec.model.alignment import shift as shift
from exactvec.model.embedding import Embedding as Embedding
from exactvec.pairs import Pairs as Pairs
from exactvec.recommend.builders import interaction_pairs as interaction_pairs
from exactvec.recommend.builders import session_pairs as session_pairs
from exactvec.solve.pmi import pmi as pmi
from exactvec.solve.pmi import pmi_embedding as pmi_embedding
from exactvec.solve.pmi import positive_pmi as positive_pmi
from exactvec.support.errors import InputError as InputError
from exactvec.support.progress import Progress as Progress
from exactvec.text.builders import text_pairs as text_pairs
from exactvec.text.builders import token_pairs as token_pairs
from exactvec.theory.comparison import compare as compare
from exactvec.theory.energy import energy as energy
from exactvec.theory.energy import energy_and_gradient as energy_and_gradient
from exactvec.theory.energy import log_partition as log_partition

__version__: str
