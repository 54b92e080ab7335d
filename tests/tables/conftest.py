from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


@pytest.fixture
def samples():
    """Small tables and graphs, in the forms that people have them."""
    return Path(__file__).parent / "cases"


@pytest.fixture(params=["csv", "parquet", "pandas", "polars", "lazy", "arrow"])
def held(request, tmp_path):
    """Turns a dict of columns into a table, in each of the forms that it can take."""

    def hold(columns):
        frame, path = pl.DataFrame(columns), tmp_path / f"table.{request.param}"
        if request.param in ("csv", "parquet"):
            getattr(frame, f"write_{request.param}")(path)
            return path
        forms = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "lazy": pl.LazyFrame}
        return forms.get(request.param, pa.table)(columns)

    return hold
