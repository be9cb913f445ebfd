import pytest
from thermal_factories import make_detections

from irinspect import read_frame
from irinspect.datasets.voc import read_annotation
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack

ALIASES = {"instrument_transformer": "transformer", "power_transformer": "transformer", "bushing": "insulator"}


@pytest.fixture(scope="session")
def neta():
    return RulePack.read(PACKS_DIRECTORY / "neta.yaml")


@pytest.fixture(scope="session")
def dlt664():
    return RulePack.read(PACKS_DIRECTORY / "dlt664.yaml")


@pytest.fixture
def analyse_real_frame(data, neta):
    """Analyse a substation frame with its labelled equipment, so that no result depends on a packaged model."""

    def analyse_file(name, ambient_c=None):
        path = next(data.glob(f"substation-thermal/*/celsius/{name}.tiff"))
        label_path = path.parents[1] / f"equipment/{name}.xml"
        records = read_annotation(label_path).records if label_path.exists() else []
        rows = [(ALIASES.get(row.class_name, row.class_name), row.corners) for row in records if not row.difficult]
        return analyse_frame(read_frame(path), make_detections(*rows), neta, Conditions(ambient_c=ambient_c))

    return analyse_file
