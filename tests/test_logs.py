import logging

from engine import logs


def record(text):
    return logging.makeLogRecord({"msg": text, "levelname": "INFO"})


def test_two_writers_share_the_rotation_and_lose_no_recent_line(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MOST_BYTES", 1000)
    writers = [logs.SharedFileHandler(tmp_path / "wallwatch.log") for _ in range(2)]
    for number in range(200):
        writers[number % 2].handle(record(f"line {number}"))
    oldest_first = sorted(tmp_path.iterdir(), reverse=True)
    numbers = [int(line.split()[-1]) for path in oldest_first for line in path.read_text().splitlines()]
    assert len(oldest_first) == 1 + logs.OLDER_FILES
    assert all(path.stat().st_size <= 1100 for path in oldest_first)
    assert numbers == list(range(numbers[0], 200))


def test_a_file_name_in_any_encoding_is_logged(tmp_path):
    logs.SharedFileHandler(tmp_path / "log").handle(record("壁 \udcff.wav"))
    assert "壁 \\udcff.wav" in (tmp_path / "log").read_text("utf-8")


def test_a_log_that_cannot_be_written_stops_nothing(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(logs, "log_path", lambda: tmp_path / "file" / "wallwatch.log")
    assert logs.start_log() is None
