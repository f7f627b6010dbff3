from pathlib import Path

from hetbench.numerics import jit


def test_compiled_code_finds_a_cache_where_nothing_usual_is_writable(monkeypatch):
    Path("a file").touch()
    monkeypatch.setattr(jit, "__file__", "a file/jit.py")
    monkeypatch.setattr(jit.platformdirs, "user_cache_path", lambda name: Path("a file", name))
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    assert jit._cache_folder.__wrapped__("").is_dir()
