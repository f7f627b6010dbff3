"""Write the tables of a sweep's folder. A job's rows follow each other, with its labels."""

from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from hetbench.core.job import Job

# Small pieces are gathered, since each row group costs a millisecond to write and to read.
_ROWS_PER_GROUP = 20_000


class TableWriter(ExitStack):
    def __init__(self, folder: Path, jobs: list[Job]) -> None:
        super().__init__()
        self._folder, self._writers = folder, dict[str, pq.ParquetWriter]()
        self._pieces: dict[str, list[pa.Table]] = defaultdict(list)
        self._rows: Counter[str] = Counter()
        labels = pd.DataFrame([job.labels for job in jobs])
        mixed = [key for key in labels if labels[key].dtype == object]
        texts = labels[mixed].map(lambda value: None if value is None else str(value))
        labels[mixed] = texts.astype("string")
        self._labels = labels

    def add(self, name: str, job: ArrayLike, rows: pd.DataFrame) -> None:
        """`job` is an index to the jobs: one for all the rows, or one for each."""
        front = self._labels.iloc[np.full(len(rows), job)].reset_index(drop=True)
        joined = pd.concat([front, rows.reset_index(drop=True)], axis=1)
        # An empty or all-missing column must have the type of a full one: both go into one file.
        texts = {key: "string" for key, dtype in joined.dtypes.items() if dtype == np.dtype(object)}
        table = pa.Table.from_pandas(joined.astype(texts), preserve_index=False)
        self.add_unlabelled(name, job, table.replace_schema_metadata())

    def add_unlabelled(self, name: str, job: ArrayLike, table: pa.Table) -> None:
        table = table.append_column("job", pa.array(np.full(len(table), job, dtype=np.int64)))
        if name not in self._writers:
            path = self._folder / f"{name}.parquet"
            writer = pq.ParquetWriter(path, table.schema, compression="zstd")
            self._writers[name] = self.enter_context(writer)
            self.callback(self._flush, name)
        schema = self._writers[name].schema
        self._pieces[name].append(table if table.schema == schema else table.cast(schema))
        self._rows[name] += len(table)
        if self._rows[name] >= _ROWS_PER_GROUP:
            self._flush(name)

    def _flush(self, name: str) -> None:
        if pieces := self._pieces.pop(name, None):
            table = pa.concat_tables(pieces).combine_chunks()
            self._writers[name].write_table(table, self._rows.pop(name) or 1)
