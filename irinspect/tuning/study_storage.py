"""The Optuna storage of a study, and the checks that a stored study is the one that the command describes."""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import optuna
import sqlalchemy
from optuna.pruners import MedianPruner
from optuna.samplers import BaseSampler
from optuna.storages import RDBStorage, RetryHeartbeatStaleTrialCallback
from optuna.study import StudyDirection

from irinspect.runtime.errors import FileError
from irinspect.storage.versions import require_supported_version

FORMAT_VERSION = 1
DATABASE_NAME = "study.sqlite"
HEARTBEAT_INTERVAL_S, HEARTBEAT_TIMEOUT_S = 2, 20
_SQLITE_TIMEOUT_S = 60
_UNPRUNED_TRIAL_COUNT = 5
_IDENTITY_ATTRIBUTE = "irinspect"
_URL_DISPLAY_NAME = "the --storage database"  # the URL may hold a password
_REMEDY = "choose another --out or --study."


@dataclass(frozen=True)
class StudyStorage:
    """A study's name and database. Its identity is the recipe, data set and options that its trials depend on."""

    url: str
    study_name: str
    path: Path | None
    """The database in the output directory, or None for `--storage`."""

    @classmethod
    def from_arguments(cls, output_path: Path, url: str | None, study_name: str) -> Self:
        """Locate the study `study_name` at `url`, or else in `DATABASE_NAME` under `output_path`."""
        if url:
            _validate_url(url)
            return cls(url, study_name, None)
        path = output_path / DATABASE_NAME
        return cls(sqlalchemy.URL.create("sqlite", database=str(path.absolute())).render_as_string(), study_name, path)

    def read_identity(self) -> dict[str, Any] | None:
        """Return the stored identity, or None if there is no such study or it is empty. Nothing is written.

        Raises:
            FileError: The database is unreadable or has another Optuna schema, or the study is from another program
                or a newer release.
        """
        if not self._has_optuna_tables():
            return None
        try:
            with self._translate_errors():
                # Optuna would add its new tables before it checks the schema, and they make the upgrade fail.
                storage = RDBStorage(self.url, self._engine_options, skip_table_creation=True)
                study = optuna.load_study(study_name=self.study_name, storage=storage)
        except KeyError:
            return None
        if study.directions != [StudyDirection.MAXIMIZE]:
            directions = ", ".join(direction.name.lower() for direction in study.directions)
            cause = f"the study `{self.study_name}` has the direction {directions}, and tune maximises mAP50"
            raise FileError(self._display_name, f"{cause}; {_REMEDY}")
        if (identity := study.user_attrs.get(_IDENTITY_ATTRIBUTE)) is not None:
            require_supported_version(self._display_name, identity["format_version"], FORMAT_VERSION)
        elif study.trials:
            raise FileError(
                self._display_name, f"the study `{self.study_name}` has another program's trials; {_REMEDY}"
            )
        return identity

    def require_same_identity(self, stored_identity: dict[str, Any], identity: dict[str, Any]) -> None:
        """Raise `FileError`, naming the key, if `stored_identity` differs from `identity`."""
        keys = (key for key in identity | stored_identity if key != "format_version")
        if changed_keys := [key for key in keys if stored_identity.get(key) != identity.get(key)]:
            cause = f"holds a study with another {changed_keys[0]}; repeat that study's command, or {_REMEDY}"
            raise FileError(self._display_name, cause)

    def open_study(self, sampler: BaseSampler, identity: dict[str, Any], first_trial: dict[str, Any]) -> optuna.Study:
        """Create the study, or join it after `read_identity` has accepted it.

        Args:
            sampler: The sampler of this worker.
            identity: The identity to store.
            first_trial: The parameters of trial zero.
        """
        with self._translate_errors():
            storage = RDBStorage(
                self.url,
                self._engine_options,
                heartbeat_interval=HEARTBEAT_INTERVAL_S,
                grace_period=HEARTBEAT_TIMEOUT_S,
                heartbeat_stale_trial_callback=RetryHeartbeatStaleTrialCallback(),
            )
        study = optuna.create_study(
            storage=storage,
            sampler=sampler,
            pruner=MedianPruner(_UNPRUNED_TRIAL_COUNT),
            study_name=self.study_name,
            direction="maximize",
            load_if_exists=True,
        )
        if _IDENTITY_ATTRIBUTE not in study.user_attrs:
            study.set_user_attr(_IDENTITY_ATTRIBUTE, {"format_version": FORMAT_VERSION} | identity)
        # A worker on another machine, which shares no lock with this one, may have just created the study.
        self.require_same_identity(study.user_attrs[_IDENTITY_ATTRIBUTE], identity)
        if not study.trials:
            study.enqueue_trial(first_trial, skip_if_exists=True)
        return study

    def record_heartbeat(self, trial_number: int) -> None:
        """Store a heartbeat for the running trial `trial_number`, from which its timeout then counts."""
        storage = RDBStorage(self.url, self._engine_options, skip_table_creation=True)
        study_id = storage.get_study_id_from_name(self.study_name)
        storage.record_heartbeat(storage.get_trial_id_from_study_id_trial_number(study_id, trial_number))

    @property
    def _display_name(self) -> str | Path:
        return self.path or _URL_DISPLAY_NAME

    @property
    def _engine_options(self) -> dict[str, Any]:
        return {"connect_args": {"timeout": _SQLITE_TIMEOUT_S}} if self.url.startswith("sqlite") else {}

    def _has_optuna_tables(self) -> bool:
        if self.path and not self.path.exists():
            return False
        with self._translate_errors():
            engine = sqlalchemy.create_engine(self.url, poolclass=sqlalchemy.NullPool, **self._engine_options)
            table_names = set(sqlalchemy.inspect(engine).get_table_names())
        if self.path and table_names and "studies" not in table_names:
            raise FileError(self.path, "is not an Optuna database; move or rename it, or choose another --out.")
        return {"studies", "version_info"} <= table_names

    @contextmanager
    def _translate_errors(self) -> Generator[None]:
        try:
            yield
        except (
            sqlalchemy.exc.SQLAlchemyError,
            optuna.exceptions.StorageInternalError,
            ImportError,
            ValueError,
        ) as error:
            cause = error.__cause__ or error
            raise FileError(self._display_name, f"cannot be opened: {getattr(cause, 'orig', cause)}") from None
        except RuntimeError as error:  # Optuna's text gives both versions and the command that upgrades
            cause_text = str(error).replace("$STORAGE_URL", self.url if self.path else "URL")
            raise FileError(
                self._display_name, f"was made by another version of Optuna. {cause_text} Make a backup first."
            ) from None


def _validate_url(url: str) -> None:
    """Refuse a malformed URL here, because SQLAlchemy's or the driver's error would quote part of its password."""
    with suppress(sqlalchemy.exc.ArgumentError, ValueError):
        if "@" not in (sqlalchemy.make_url(url).host or ""):
            return
    raise FileError(_URL_DISPLAY_NAME, "has an invalid URL; percent-encode special characters in its password.")
