import doctest
import shutil
import threading
from itertools import islice

import numpy as np
import pytest
from factories import encode_image, hash_directory, make_voc_xml, read_table, run_cli
from personnel_factories import make_detections, make_worker
from video_factories import draw_work_scene, write_video

import irinspect
from irinspect import Detector, InputError, Inspector, read_frame
from irinspect.batch.run_database import read_run
from irinspect.datasets.footage import PAPER_CLASSES
from irinspect.detection.model_file import ModelFile
from irinspect.frames.video import read_video_frames
from irinspect.personnel.rules import RuleBook
from irinspect.watching.database import load_events
from irinspect.watching.migration import SCHEMA


def test_six_visitors_are_six_events(data, tmp_path, open_page):
    videos = data / "video/one-by-one-person-detection.mp4", data / "video/worker-zone-detection.gif"
    assert run_cli("watch", *videos, "--out", tmp_path) == 0
    events = read_table(tmp_path / "events.csv")
    assert {(row["source"], row["rule"]) for row in events} == {("one-by-one-person-detection.mp4", "no_helmet")}
    for row, visit_time_s in zip(events, (13, 33, 60, 81, 106, 130), strict=True):
        assert float(row["start_s"]) < visit_time_s < float(row["end_s"])
    assert [row["frames"] for row in read_table(tmp_path / "frames.csv")] == ["1394", "71"]
    people = read_table(tmp_path / "people.csv")
    assert [row["outcome"] for row in people if row["source"].endswith("gif")] == ["complies"]
    page = open_page(tmp_path / "report.html")
    widths = page.evaluate("Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))")
    assert widths == [768] * 6
    page.fill("#search", "gif")
    assert page.inner_text("#count") == "0 of 6"


@pytest.mark.parametrize(
    ("name", "expected_sources", "event_count", "message"),
    [
        ("video/half_width.mp4", [("ok", "recording")], 1, ""),
        ("video/camera.mjpeg", [("ok", "recording")], 1, "states no frame rate"),
        ("video/cut_short.mkv", [("failed", "recording")], 0, "cut short after 6.0 s of the 20.0 s"),
        ("video/time_lapse.mp4", [("ok", "recording")], 1, ""),
        ("video/two_tracks.avi", [("ok", "recording")] * 2, 1, ""),
        ("video/corrupt_packet.mp4", [("failed", "recording")], 1, "corrupt from 1.5 to 1.6 s"),
        ("video/start_offset.mkv", [("ok", "recording")], 1, ""),
        ("photos/visitor.heic", [("ok", "photo")], 1, ""),
        ("photos/visitor.avif", [("ok", "photo")], 1, ""),
    ],
)
def test_recorder_and_phone_files(data, tmp_path, name, expected_sources, event_count, message):
    result = irinspect.watch(data.parent / "cases" / name, tmp_path)
    assert [(source.status, source.source_type) for source in result.source_records] == expected_sources
    assert result.events.total() == result.events["no_helmet"] == event_count
    assert message in result.source_records[0].message and bool(result.source_records[0].message) == bool(message)


def test_tiled_heic_is_read_whole(visitor_images, tmp_path):
    import pillow_heif
    from PIL import Image

    (path := tmp_path / "in/phone.heic").parent.mkdir()
    pillow_heif.from_pillow(Image.fromarray(visitor_images[90])).save(path, quality=90, tile_size=128)
    assert b"grid" in path.read_bytes()
    result = irinspect.watch(path, tmp_path / "run")
    (source,) = result.source_records
    assert (source.height, source.width) == visitor_images[90].shape[:2] and result.events == {"no_helmet": 1}


@pytest.mark.parametrize("step", [10, 20, 90])
def test_time_lapse_gives_one_event_for_one_visit(visitor_images, tmp_path, step):
    times_s = np.arange(0, len(visitor_images), step) / 10
    path = write_video(tmp_path / "in/a.mkv", visitor_images[::step], times_s=times_s)
    assert irinspect.watch(path, tmp_path / "run").events == {"no_helmet": 1}


def test_photos_and_unreadable_files_together(visitor_images, tmp_path, open_page):
    (directory := tmp_path / "site").mkdir()
    contents = {
        "<i>=bare.jpg": encode_image(visitor_images[90]),
        "nobody.png": encode_image(visitor_images[0]),
        "empty.mp4": b"",
        "notes.txt": b"x" * 99,
        "list.m3u8": b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nnobody.png\n#EXT-X-ENDLIST\n",
    }
    for name, content in contents.items():
        (directory / name).write_bytes(content)
    input_hashes = hash_directory(directory)
    result = irinspect.watch(directory, run := tmp_path / "run", work="switching")
    assert (result.exit_status, result.sources) == (1, {"ok": 2, "failed": 3})
    assert list(result.not_checked) == ["no_tool", "no_supervisor"]
    assert [row["source"] for row in read_table(run / "events.csv") if row["rule"] == "no_helmet"] == ["<i>=bare.jpg"]
    page = open_page(result.report)
    assert "<i>=bare.jpg" in page.inner_text("#list") and "empty.mp4: is empty" in page.inner_text(".banner")
    assert "Not checked" in page.inner_text("[data-rule=no_supervisor]")
    assert hash_directory(directory) == input_hashes

    outputs = {path: path.read_bytes() for path in (result.report, *run.glob("*.csv"))}
    for path in outputs:
        path.unlink()
    assert irinspect.report(run) == result.report
    assert {path: path.read_bytes() for path in outputs} == outputs


def test_truncated_video_keeps_its_events_and_its_annotated_copy(visitor_images, tmp_path):
    path = write_video(tmp_path / "in/cut.mp4", visitor_images, movflags="faststart")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.7)])
    run = tmp_path / "run"
    assert run_cli("watch", path, "--out", run, "--annotate") == 1
    (source,), (event,) = read_table(run / "frames.csv"), read_table(run / "events.csv")
    assert source["status"] == "failed" and "cut short after" in source["message"]
    assert event["end_s"] and (run / event["snapshot"]).is_file()
    images = [frame.pixels.astype(int) for _, frame in read_video_frames(run / source["annotated"])]
    first_red_count, last_red_count = (
        np.count_nonzero(np.abs(image - (225, 30, 35)).max(axis=2) < 25) for image in (images[0], images[-1])
    )
    assert len(images) == int(source["frames"]) and first_red_count == 0 and last_red_count > 300


def test_subscriber_receives_each_event_open_and_closed_after_it_is_stored(visitor_images, photo_directory, tmp_path):
    write_video(photo_directory / "gate.mp4", visitor_images[60:100])
    updates, stored_events = [], []

    def record_update(update):
        with read_run(tmp_path / "run", SCHEMA) as connection:
            stored_events.append(list(load_events(connection))[update.event.event_id - 1])
        updates.append(update)
        raise RuntimeError("a failing subscriber must not end the watch")

    result = irinspect.watch(photo_directory, tmp_path / "run", on_event=record_update)
    assert result.exit_status == 0 and stored_events == [update.event for update in updates]
    assert sorted(event.source for event in result.event_records) == ["gate.mp4", "visitor.jpg"]
    for event in result.event_records:
        opening, closing = (update for update in updates if update.event.event_id == event.event_id)
        assert opening.event.is_open and closing.event == event and not event.is_open
        assert (result.out / event.snapshot).read_bytes() == (closing.snapshot_jpeg or opening.snapshot_jpeg)
    table, rows = result.to_dataframe(), read_table(result.out / "events.csv")
    assert list(table.columns) == list(rows[0]) and table["x1"].tolist() == [float(row["x1"]) for row in rows]


def test_stopped_run_names_the_unchecked_source(tmp_path):
    (stop := threading.Event()).set()
    path = write_video(tmp_path / "in/a.mp4", [draw_work_scene([], 0)[0]] * 3)
    result = irinspect.watch(path, tmp_path / "run", stop=stop)
    assert result.exit_status == 2 and "run was stopped" in read_table(tmp_path / "run/frames.csv")[0]["message"]
    assert result.to_dataframe().shape == (0, 16)


def test_model_with_evidence_classes_reports_bare_heads_and_names_its_inference(
    photo_directory, tmp_path, monkeypatch, open_page
):
    """Constructed detections replace those of the packaged model."""
    classes, model_file = ("person", "helmet", "head"), ModelFile.open("personnel")
    detections = make_detections([*make_worker(20, 10, 0.8), ("head", (300, 50, 320, 75), 0.9)], classes)
    detector = Detector.load(model_file)
    monkeypatch.setattr(Detector, "load", lambda *_: detector)
    monkeypatch.setattr(Detector, "detect_batch", lambda _, frames: [detections] * len(frames))
    select_rules = RuleBook.select_rules
    monkeypatch.setattr(RuleBook, "select_rules", lambda book, work, _: select_rules(book, work, classes))
    result = irinspect.watch(photo_directory, tmp_path / "run")
    assert [(event.reason, event.box) for event in result.event_records] == [("bare head seen", (285, 50, 335, 125))]
    assert [row["outcome"] for row in read_table(result.out / "people.csv")] == ["not_visible", "violates"]
    panel_text = open_page(result.report).inner_text("[data-rule=no_helmet]")
    assert "1 violate, 0 comply, 1 not visible" in panel_text and "needs a bare head in view" in panel_text


def test_equipment_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs a personnel model"):
        irinspect.watch(tmp_path, tmp_path / "run", model="equipment")


def test_inspector_gives_photos_the_verdicts_of_watch(data, tmp_path):
    (directory := tmp_path / "photos").mkdir()
    for path in islice(sorted((data / "personnel/construction-ppe/images/test").iterdir()), 0, 120, 3):
        shutil.copy(path, directory)
    irinspect.watch(directory, tmp_path / "run")
    inspector, paths = Inspector(Detector.load("personnel")), sorted(directory.iterdir())
    frames = list(map(read_frame, paths))

    def list_verdicts(people_by_frame):
        return [
            (path.name, *person.verdicts["no_helmet"])
            for path, people in zip(paths, people_by_frame, strict=True)
            for person in people
            if person.is_confident
        ]

    expected = [(row["source"], row["outcome"], row["reason"]) for row in read_table(tmp_path / "run/people.csv")]
    assert list_verdicts(inspector(frames)) == expected
    assert list_verdicts(inspector.evaluate_video_frames(frames)) != expected, "no photo depends on its crops"


@pytest.mark.parametrize("name", ["watch", "Inspector"])
def test_docstring_example(photo_directory, monkeypatch, name):
    monkeypatch.chdir(photo_directory.parent)
    function = getattr(irinspect, name)
    example = doctest.DocTestParser().get_doctest(function.__doc__, {name: function}, name, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_both_models_alternate_on_one_device(visitor_images, device):
    from irinspect.datasets.simulator.scene import draw_scene

    if device == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("torch has no CUDA device")
    equipment, personnel = (Detector.load(name, device) for name in ("equipment", "personnel"))
    thermogram, photo = draw_scene("transformer", 0, 1).celsius, irinspect.Frame(visitor_images[90])
    for _ in range(3):
        assert equipment(thermogram).labels.count("transformer") == 3
        ((person,),) = Inspector(personnel)([photo])
        assert person.verdicts["no_helmet"].outcome == "violates"


def test_extracted_frames_have_no_duplicates_and_each_video_stays_in_one_split(tmp_path):
    from irinspect.datasets.dataset import load_dataset

    for index in range(3):
        first, second = (draw_work_scene([{"helmet"}, set()][:count], index)[0] for count in (1, 2))
        write_video(tmp_path / f"videos/{index}.mp4", [first] * 25 + [second] * 25 + [first] * 25)
    (tmp_path / "videos/invalid.mp4").write_bytes(b"x")
    assert run_cli("dataset", "frames", tmp_path / "videos", "--out", tmp_path / "set") == 1
    photos = sorted((tmp_path / "set").rglob("*.jpg"))
    assert [photo.stem[-5:] for photo in photos] == ["00000", "03000"] * 3
    for photo in photos:
        (tmp_path / "set/Annotations" / f"{photo.stem}.xml").write_text(make_voc_xml([], (160, 160)))
    dataset = load_dataset(tmp_path / "set/data.yaml")
    assert [len({sample.path.parent for sample in dataset.require_samples(split)}) for split in ("train", "val")] == [
        2,
        1,
    ]


def test_six_classes_from_labels_to_events(tmp_path, monkeypatch):
    """The scenes are synthetic: this tests the pipeline, and not the accuracy on real photos."""
    from irinspect.training.recipe import Recipe

    random = np.random.default_rng(0)
    for name in ("JPEGImages", "Annotations"):
        (tmp_path / name).mkdir()
    for seed in range(160):
        crew = [
            {name for name in ("helmet", "glove", "badge") if random.random() < 0.6}
            | {random.choice(["operatingbar", "powerchecker", "no tool"])}
            for _ in range(2 if seed % 3 else 1)
        ]
        image, rows = draw_work_scene(crew, seed)
        (tmp_path / f"JPEGImages/drawn_{seed}.jpg").write_bytes(encode_image(image, quality=95))
        objects = [(name, x1 + 1, y1 + 1, x2, y2) for name, x1, y1, x2, y2 in rows]
        (tmp_path / f"Annotations/drawn_{seed}.xml").write_text(make_voc_xml(objects, image.shape[:2]))
    monkeypatch.setenv("PERSONNEL_PHOTOS", str(tmp_path))
    augmentation = dict.fromkeys(("mosaic", "scale", "degrees", "colour", "contrast", "flip"), 0) | {"translate": 0.03}
    # Few epochs of many images, because each epoch also validates and writes a checkpoint.
    recipe = Recipe(
        epochs=3,
        batch=4,
        learning_rate=0.003,
        freeze="backbone",
        keep="last",
        quantise=False,
        augmentation=augmentation,
    )
    model = irinspect.train(
        "data_configs/substation_personnel.yaml", tmp_path / "model", model="personnel", recipe=recipe, size=160
    )
    assert Detector.load(model).names == PAPER_CLASSES

    operator, supervisor = {"helmet", "glove", "operatingbar"}, {"helmet", "badge"}
    crews = {
        "correct": [operator, supervisor],
        "no_helmet": [operator - {"helmet"}, supervisor],
        "no_gloves": [operator - {"glove"}, supervisor],
        "no_tool": [{"helmet", "glove", "powerchecker"}, supervisor],
        "no_supervisor": [operator],
    }
    for name, crew in crews.items():
        write_video(tmp_path / f"jobs/{name}.mp4", [draw_work_scene(crew, 999, index // 5)[0] for index in range(25)])
    assert run_cli("watch", tmp_path / "jobs", "--model", model, "--work", "switching", "--out", tmp_path / "run") == 0
    events = sorted((row["source"], row["rule"]) for row in read_table(tmp_path / "run/events.csv"))
    assert events == sorted((f"{name}.mp4", name) for name in crews if name != "correct")
