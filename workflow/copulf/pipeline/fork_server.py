"""Local jobs as forks of one process that has done their imports, which take longer than most steps do.

A job hands the server its standard streams and waits, so to Snakemake it is an ordinary command. For Linux.
"""

import gc
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

ADDRESS = "COPULF_FORK_SERVER"
"""This is the variable that tells a job where the server is."""

_STREAMS = 0, 1, 2
_LONGEST_REQUEST = 2**14
_CREDENTIALS = struct.Struct("3i")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# By default glibc hands freed arrays back to the system, and then pays a page fault for each page of the next one.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


def start(launcher: Sequence[str]) -> None:
    """Start a server for the jobs that this process starts from now on. The server ends with it."""
    import atexit
    import subprocess

    # A name in Linux's abstract namespace leaves no file behind, and fits however long TMPDIR is.
    os.environ[ADDRESS] = f"copulf-{os.urandom(16).hex()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(f"\0{os.environ[ADDRESS]}")
        listener.listen(socket.SOMAXCONN)
        command, passed = [*launcher, "--serve", str(listener.fileno())], [listener.fileno()]
        environment = os.environ | _ONE_THREAD | _KEEP_MEMORY
        server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=passed, env=environment)
    atexit.register(server.communicate)


def submit(*arguments: str) -> int:
    """Return the job's exit status, which is 1 if it was killed."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.connect(f"\0{os.environ[ADDRESS]}")
        socket.send_fds(server, [os.fsencode("\0".join(arguments))], _STREAMS)
        return int(server.recv(1) or 1)


def serve(descriptor: int, preload: Callable[[str], None], run: Callable[..., int]) -> int:
    """Serve until standard input closes."""
    # An interrupt reaches the jobs and Snakemake, which then closes standard input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Imports and figures make many objects and little garbage, so the collector can run far less often.
    gc.set_threshold(100_000)
    with socket.socket(fileno=descriptor) as listener:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as job:
                credentials = job.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
                if _CREDENTIALS.unpack(credentials)[1] != os.getuid():
                    continue
                request, streams, *_ = socket.recv_fds(job, _LONGEST_REQUEST, len(_STREAMS))
                arguments = os.fsdecode(request).split("\0")
                preload(arguments[0])
                # Otherwise each fork's collector would walk, and so copy, every module.
                gc.freeze()
                if request and not os.fork():
                    listener.close()
                    _run_in_fork(job, streams, partial(run, *arguments))
                for stream in streams:
                    os.close(stream)
            _reap(os.WNOHANG)
    _reap(0)
    return 0


def _run_in_fork(job: socket.socket, streams: Sequence[int], run: Callable[[], int]) -> None:
    import threading

    def end_with_job() -> None:
        job.recv(1)
        os._exit(1)

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for stream, number in zip(streams, _STREAMS, strict=True):
            os.dup2(stream, number)
        threading.Thread(target=end_with_job, daemon=True).start()
        status = run()
        sys.stdout.flush()
        job.send(b"%d" % status)
    finally:
        os._exit(0)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass
