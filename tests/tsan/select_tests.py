"""Finds the unit tests that use threads. `select_tests.py files` prints their files as a CMake list, and
`select_tests.py filter` their names as a GoogleTest filter."""

import re
import sys
from pathlib import Path

# Not GrpcServer: ThreadSanitizer cannot see the atomics with which the prebuilt gRPC orders its threads.
STARTERS = re.compile(
    r"std::j?thread|std::async|ThreadPool|[a-z]Threads|(Outbox|Notify)Runner|HttpServer|PeriodicTask"
    r"|(Grpc|Emf)Listener|Concurrent"
)
TEST = re.compile(r"^TEST(?:_F|_P)?\(\s*(\w+),\s*(\w+)\) \{(?:[^\n]*\}$|.*?^\})", re.MULTILINE | re.DOTALL)


def concurrent_tests(file):
    """Those that name a starter of threads, or all if the file's fixtures or helpers do."""
    text = file.read_text()
    shared = STARTERS.search(TEST.sub("", text))
    return [f"*{test[1]}.{test[2]}*" for test in TEST.finditer(text) if shared or STARTERS.search(test[0])]


if __name__ == "__main__":
    found = {file: concurrent_tests(file) for file in sorted(Path(__file__).absolute().parents[1].rglob("*_test.cc"))}
    if sys.argv[1] == "files":
        print(";".join(str(file) for file, tests in found.items() if tests))
    else:
        print(":".join(test for tests in found.values() for test in tests))
