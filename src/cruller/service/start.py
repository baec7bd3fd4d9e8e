"""The script that the driver runs, with `python -s -S -P`, its target, and the number of workers that the machine bears.

Its standard streams are all one socket to the driver.
"""

import gc
import os
import sys


def _find_packages() -> None:
    """`site` is slow and runs others' code, so it is used only where the dependencies are not beside Cruller."""
    site_folder = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    sys.path.append(site_folder)
    if not all(os.path.isdir(os.path.join(site_folder, name)) for name in ("llvmlite", "ziglang")):
        import site

        site.main()
        sys.path.append(site.getusersitepackages())


def main() -> None:
    gc.disable()  # a worker collects between requests
    os.closerange(3, 1 << 16)  # those that the host leaves open across exec
    _find_packages()
    import resource
    import socket

    from cruller.service.supervisor import Supervisor

    __import__("cruller.targets.cuda" if sys.argv[1].startswith("cuda") else "cruller.targets.cpu")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.chdir("/")
    gc.freeze()
    Supervisor(socket.socket(fileno=0), int(sys.argv[2])).run()
    os._exit(0)


if __name__ == "__main__":
    main()
