import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import Column, Integer, MetaData, Table, select

from irinspect import InputError
from irinspect.storage.database import Schema, open_database, read_database

METADATA = MetaData()
NUMBERS = Table("numbers", METADATA, Column("value", Integer))


def rename_table(connection):
    connection.exec_driver_sql("ALTER TABLE old_numbers RENAME TO numbers")


def double_values(connection):
    connection.execute(NUMBERS.update().values(value=2 * NUMBERS.c.value))


SCHEMA = Schema(4, (METADATA,), {2: rename_table, 3: double_values})


def write_old_database(path, version=2):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            f"CREATE TABLE old_numbers (value); INSERT INTO old_numbers VALUES (21); PRAGMA user_version = {version}"
        )
    return path


def query_file(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(query).fetchall()


def test_a_reader_sees_a_snapshot_of_the_commits_while_the_writer_continues(tmp_path):
    with open_database(path := tmp_path / "a #1?.sqlite", SCHEMA) as writer:
        writer.execute(NUMBERS.insert(), {"value": 1})
        writer.commit()
        writer.execute(NUMBERS.insert(), {"value": 2})
        with read_database(path, SCHEMA) as reader:
            assert reader.scalars(select(NUMBERS)).all() == [1]
            writer.commit()
            assert reader.scalars(select(NUMBERS)).all() == [1]
        writer.execute(NUMBERS.insert(), {"value": 3})
    assert list(tmp_path.iterdir()) == [path]
    assert query_file(path, "SELECT * FROM numbers") == [(1,), (2,)]


def test_migrations_run_in_order_after_a_backup_that_replaces_nothing(tmp_path):
    path = write_old_database(tmp_path / "a.sqlite")
    (tmp_path / "a.v2-backup.sqlite").write_text("the user's")
    for _ in range(2):
        with open_database(path, SCHEMA) as connection:
            assert connection.scalars(select(NUMBERS)).all() == [42]
    assert (tmp_path / "a.v2-backup.sqlite").read_text() == "the user's"
    assert query_file(tmp_path / "a.v2-backup-2.sqlite", "SELECT * FROM old_numbers, pragma_user_version") == [(21, 2)]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_failed_migration_leaves_the_old_version(tmp_path):
    path = write_old_database(tmp_path / "a.sqlite")
    schema = Schema(4, (METADATA,), {2: rename_table, 3: lambda _: 1 / 0})
    with pytest.raises(ZeroDivisionError), open_database(path, schema):
        pass
    assert query_file(path, "SELECT * FROM old_numbers, pragma_user_version") == [(21, 2)]


def test_reading_an_old_version_does_not_change_it(tmp_path):
    content = (path := write_old_database(tmp_path / "a.sqlite")).read_bytes()
    with read_database(path, SCHEMA) as connection:
        assert connection.scalars(select(NUMBERS)).all() == [42]
    assert path.read_bytes() == content and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("open_function", [open_database, read_database])
@pytest.mark.parametrize(("version", "cause"), [(5, "newer irinspect"), (1, "format version 1"), (0, "version 0")])
def test_an_unsupported_database_is_refused_unchanged(tmp_path, open_function, version, cause):
    content = (path := write_old_database(tmp_path / "a.sqlite", version)).read_bytes()
    with pytest.raises(InputError, match=cause), open_function(path, SCHEMA):
        pass
    assert path.read_bytes() == content


def test_a_corrupt_file_is_named(tmp_path):
    (path := tmp_path / "a.sqlite").write_text("text " * 100)
    with pytest.raises(InputError, match=r"a\.sqlite: .*not a database"), open_database(path, SCHEMA):
        pass
