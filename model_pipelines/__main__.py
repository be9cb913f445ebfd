"""Train a packaged model from the shared data: `python -m model_pipelines PIPELINE.yaml --out DIR`.

The same command resumes after a kill, and skips what is finished. `IRINSPECT_DATA` names the data directory.
"""

import logging
import os
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from irinspect.detection.backend import resolve_torch_device
from irinspect.detection.model_file import SUFFIX
from irinspect.runtime.errors import FileError
from irinspect.storage.output_directory import OutputDirectory, open_output_directory
from irinspect.training.machine import configure_process
from model_pipelines.equipment.sources import FOLD_COUNT, HOLDOUT_FOLD, assign_holdout, load_records
from model_pipelines.equipment.synthetic import build_synthetic_records
from model_pipelines.figures import write_figures
from model_pipelines.packaging import write_packaged_model
from model_pipelines.pipeline_file import Pipeline
from model_pipelines.records import NO_FOLD, Record, read_records, write_records
from model_pipelines.stages import StageRun

_RECORDS_NAME = "records.zip"


def run_pipeline(pipeline_path: Path, out: Annotated[Path, typer.Option()], device: str = "auto") -> None:
    """Train the model of PIPELINE_PATH, after its teacher, into --out, and write the figures for its card there."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("irinspect").setLevel(logging.INFO)
    configure_process()
    pipeline = Pipeline.read(pipeline_path)
    teacher = Pipeline.read(pipeline_path.with_name(pipeline.teacher)) if pipeline.teacher else None
    device_type = resolve_torch_device(device).partition(":")[0]
    with open_output_directory(out) as directory:
        if not (out / _RECORDS_NAME).exists():
            with directory.write_file(_RECORDS_NAME) as path:
                write_records(path, load_records(Path(os.environ["IRINSPECT_DATA"])))
        records = read_records(out / _RECORDS_NAME)
        if pipeline.holdout:
            records = assign_holdout(records)

        @cache
        def build_training_records(simulated_count: int, weather_copies: int) -> list[Record]:
            return records + build_synthetic_records(records, simulated_count, weather_copies)

        for current, current_teacher in ([(teacher, None)] if teacher else []) + [(pipeline, teacher)]:
            _require_unchanged(directory, current)
            for stage_name, stage in current.stages.items():
                folds = range(FOLD_COUNT if stage.cross_validate else 0)
                for fold in [*folds, HOLDOUT_FOLD if pipeline.holdout else None]:
                    run = StageRun(current, stage_name, fold, out, current_teacher)
                    if not run.get_path(".safetensors").exists():
                        run.train_network(
                            build_training_records(current.simulated_count, current.weather_copies), device_type
                        )
        held_out_records = [record for record in records if record.fold != NO_FOLD]
        model_name = f"{pipeline.name}{SUFFIX}"
        if not (out / model_name).exists():
            with directory.write_file(model_name) as path:
                write_packaged_model(path, run, held_out_records)
        write_figures(directory, run, held_out_records, out / model_name)


def _require_unchanged(directory: OutputDirectory, pipeline: Pipeline) -> None:
    """Record the settings of `pipeline`, or refuse to continue stages that were trained with others."""
    name, content = f"{pipeline.name}/pipeline.json", pipeline.model_dump_json(indent=1)
    if (directory.path / name).exists() and (directory.path / name).read_text() != content:
        raise FileError(directory.path / name, "differs from the pipeline file; choose another --out.")
    directory.write_text(name, content)


if __name__ == "__main__":
    typer.run(run_pipeline)
