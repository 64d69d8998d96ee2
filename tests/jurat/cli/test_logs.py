import logging

from jurat.cli.logs import configure_logs
from schemas.settings import Settings


def test_every_key_that_a_key_file_has_held_is_kept_out_of_the_logs(tmp_path, monkeypatch):
    configured = {}
    monkeypatch.setattr(logging, "basicConfig", configured.update)
    file = tmp_path / "key"
    configure_logs(Settings(models={"default": {"base_url": "http://127.0.0.1:1/v1", "api_key_file": file}}))
    (handler,) = configured["handlers"]
    for key in ("first-key", "second-key"):
        file.write_text(key)
        line = handler.format(logging.makeLogRecord({"msg": "first-key, second-key", "levelname": "INFO"}))
    assert line.endswith(" [secret], [secret]")
