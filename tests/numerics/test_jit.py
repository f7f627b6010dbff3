from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock, Timeout

from hetbench.numerics import jit


def test_compiled_code_finds_a_cache_where_nothing_usual_is_writable(monkeypatch):
    Path("a file").touch()
    monkeypatch.setattr(jit, "__file__", "a file/jit.py")
    monkeypatch.setattr(jit.platformdirs, "user_cache_path", lambda name: Path("a file", name))
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    assert jit._cache_folder.__wrapped__("").is_dir()


def test_one_process_at_a_time_compiles_a_function():
    def is_locked(_):
        try:
            with FileLock("function.lock", blocking=False):
                return False
        except Timeout:
            return True

    with ThreadPoolExecutor(1) as rival:
        assert jit._in_turn(
            lambda _: rival.submit(is_locked, _).result(), Path("function.lock"), ()
        )
    assert not is_locked(())


def test_a_function_is_compiled_where_no_lock_can_be_made():
    Path("a file").touch()
    assert jit._in_turn(str.upper, Path("a file", "function.lock"), "compiled") == "COMPILED"
