import contextlib
import resource


@contextlib.contextmanager
def limited_to(files, process=0):
    """Set a process's limit on open files for a while. By default it is this one."""
    before = resource.prlimit(process, resource.RLIMIT_NOFILE)
    resource.prlimit(process, resource.RLIMIT_NOFILE, (files, before[1]))
    try:
        yield
    finally:
        resource.prlimit(process, resource.RLIMIT_NOFILE, before)
