"""Substation inspection from thermograms and photos. Names load on first use, so that importing costs nothing."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# OpenVINO reports its own import to its maker unless this is set beforehand.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

if TYPE_CHECKING:
    from irinspect.app.server import serve_app as serve_app
    from irinspect.batch.detect import detect as detect
    from irinspect.batch.engine import RunCancelled as RunCancelled
    from irinspect.batch.engine import RunSummary as RunSummary
    from irinspect.cli.report import report as report
    from irinspect.detection.detections import Detections as Detections
    from irinspect.detection.detector import Detector as Detector
    from irinspect.detection.importing.importer import import_model as import_model
    from irinspect.evaluation.results import Evaluation as Evaluation
    from irinspect.experiments.compare import compare as compare
    from irinspect.experiments.evaluate import evaluate as evaluate
    from irinspect.experiments.latency import TimingResult as TimingResult
    from irinspect.experiments.model_comparison import ComparisonResult as ComparisonResult
    from irinspect.experiments.timing import timing as timing
    from irinspect.experiments.weather import weather as weather
    from irinspect.experiments.weather_scores import WeatherResult as WeatherResult
    from irinspect.frames.frame import Capture as Capture
    from irinspect.frames.frame import Frame as Frame
    from irinspect.frames.read import read_frame as read_frame
    from irinspect.frames.read import read_frames as read_frames
    from irinspect.history.demo import demo as demo
    from irinspect.history.model import History as History
    from irinspect.history.model import TrackedFault as TrackedFault
    from irinspect.history.repairs import mark_repaired as mark_repaired
    from irinspect.history.repairs import unmark_repaired as unmark_repaired
    from irinspect.history.store import load_history as load_history
    from irinspect.history.update import HistoryResult as HistoryResult
    from irinspect.history.update import update_history as update_history
    from irinspect.history.work_orders import export_work_orders as export_work_orders
    from irinspect.ingest.ingest import IngestResult as IngestResult
    from irinspect.ingest.ingest import ingest_surveys as ingest_surveys
    from irinspect.ingest.records import IngestedSurvey as IngestedSurvey
    from irinspect.inspection.faults import Fault as Fault
    from irinspect.inspection.inspect import inspect as inspect
    from irinspect.inspection.result import InspectionResult as InspectionResult
    from irinspect.inspection.review_session import open_review as open_review
    from irinspect.inspection.reviews import ReviewedFinding as ReviewedFinding
    from irinspect.inspection.survey_sheet.template import write_sheet as write_sheet
    from irinspect.personnel.verdicts import Person as Person
    from irinspect.personnel.verdicts import Verdict as Verdict
    from irinspect.runtime.errors import InputError as InputError
    from irinspect.thermal.findings import Finding as Finding
    from irinspect.thermal.qualifiers import Qualifier as Qualifier
    from irinspect.thermal.reasons import Reason as Reason
    from irinspect.training.train import train as train
    from irinspect.tuning.results import TuningResult as TuningResult
    from irinspect.tuning.tune import tune as tune
    from irinspect.watching.events import Event as Event
    from irinspect.watching.events import EventUpdate as EventUpdate
    from irinspect.watching.inspector import Inspector as Inspector
    from irinspect.watching.records import SourceRecord as SourceRecord
    from irinspect.watching.result import WatchResult as WatchResult
    from irinspect.watching.watch import watch as watch

_LAZY_IMPORTS = {
    "Capture": "frames.frame",
    "ComparisonResult": "experiments.model_comparison",
    "Detections": "detection.detections",
    "Detector": "detection.detector",
    "Evaluation": "evaluation.results",
    "Event": "watching.events",
    "EventUpdate": "watching.events",
    "Fault": "inspection.faults",
    "Finding": "thermal.findings",
    "Frame": "frames.frame",
    "History": "history.model",
    "HistoryResult": "history.update",
    "IngestResult": "ingest.ingest",
    "IngestedSurvey": "ingest.records",
    "InputError": "runtime.errors",
    "InspectionResult": "inspection.result",
    "Inspector": "watching.inspector",
    "Person": "personnel.verdicts",
    "Qualifier": "thermal.qualifiers",
    "Reason": "thermal.reasons",
    "ReviewedFinding": "inspection.reviews",
    "RunCancelled": "batch.engine",
    "RunSummary": "batch.engine",
    "SourceRecord": "watching.records",
    "TimingResult": "experiments.latency",
    "TrackedFault": "history.model",
    "TuningResult": "tuning.results",
    "Verdict": "personnel.verdicts",
    "WatchResult": "watching.result",
    "WeatherResult": "experiments.weather_scores",
    "compare": "experiments.compare",
    "demo": "history.demo",
    "detect": "batch.detect",
    "evaluate": "experiments.evaluate",
    "export_work_orders": "history.work_orders",
    "import_model": "detection.importing.importer",
    "ingest_surveys": "ingest.ingest",
    "inspect": "inspection.inspect",
    "load_history": "history.store",
    "mark_repaired": "history.repairs",
    "open_review": "inspection.review_session",
    "read_frame": "frames.read",
    "read_frames": "frames.read",
    "report": "cli.report",
    "serve_app": "app.server",
    "timing": "experiments.timing",
    "train": "training.train",
    "tune": "tuning.tune",
    "unmark_repaired": "history.repairs",
    "update_history": "history.update",
    "watch": "watching.watch",
    "weather": "experiments.weather",
    "write_sheet": "inspection.survey_sheet.template",
}
__all__ = list(_LAZY_IMPORTS)


def __getattr__(name: str) -> Any:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module 'irinspect' has no attribute {name!r}")
    return getattr(importlib.import_module(f"irinspect.{_LAZY_IMPORTS[name]}"), name)
