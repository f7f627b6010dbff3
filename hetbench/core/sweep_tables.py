"""Write the tables of a sweep's folder: each Parquet row group is one job's, with its labels."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hetbench.core.sweep import Job


class TableWriter(ExitStack):
    def __init__(self, folder: Path, jobs: list[Job]) -> None:
        super().__init__()
        self._folder, self._writers = folder, dict[str, pq.ParquetWriter]()
        labels = pd.DataFrame([job.labels for job in jobs])
        mixed = [key for key in labels if labels[key].dtype == object]
        texts = labels[mixed].map(lambda value: None if value is None else str(value))
        labels[mixed] = texts.astype("string")
        self._labels = labels

    def add(self, name: str, job: int, rows: pd.DataFrame) -> None:
        front: Any = self._labels.iloc[np.full(len(rows), job)].reset_index(drop=True)
        joined = pd.concat([front, rows.reset_index(drop=True)], axis=1)
        # An empty or all-missing column must have the type of a full one: both go into one file.
        joined = joined.astype({key: "string" for key in joined if joined[key].dtype == object})
        table = pa.Table.from_pandas(joined, preserve_index=False).replace_schema_metadata()
        self.add_unlabelled(name, job, table)

    def add_unlabelled(self, name: str, job: int, table: pa.Table) -> None:
        table = table.append_column("job", pa.repeat(job, len(table)))
        if name not in self._writers:
            path = self._folder / f"{name}.parquet"
            writer = pq.ParquetWriter(path, table.schema, compression="zstd")
            self._writers[name] = self.enter_context(writer)
        self._writers[name].write_table(table.cast(self._writers[name].schema), len(table) or 1)
