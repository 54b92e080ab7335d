"""The one reader of tabular files, as people and spreadsheets save them."""

from exactvec.tables.field import read_field
from exactvec.tables.header import Role
from exactvec.tables.rows import TableOptions
from exactvec.tables.table import Keys, Table, read_table

__all__ = ["Keys", "Role", "Table", "TableOptions", "read_field", "read_table"]
