"""The script that the driver runs with `python -s -S -P`, giving its target and the number of workers.

Its standard streams are all one socket to the driver.
"""

import gc
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader


def _find_packages() -> None:
    """`site` is slow and runs others' code, so it is used only where the dependencies are not beside Cruller."""
    site_folder = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    sys.path.append(site_folder)
    if not all(os.path.isdir(os.path.join(site_folder, name)) for name in ("llvmlite", "ziglang")):
        import site

        site.main()
        sys.path.append(site.getusersitepackages())


class _OwnModules:
    """Finds Cruller's modules with one question to the file system each. Python's finders take 6 ms more."""

    @staticmethod
    def find_spec(name: str, folders: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("cruller.") or not isinstance(folders, list):
            return None
        path = f"{folders[0]}/{name.rpartition('.')[2]}.py"
        if not os.access(path, os.F_OK):
            return None
        spec = ModuleSpec(name, SourceFileLoader(name, path), origin=path)
        spec.has_location = True
        return spec


def load_compiler(target: str) -> None:
    """All that workers inherit, beyond what the supervisor itself imports."""
    from threading import Thread

    from cruller import libllvm
    from cruller.service.target_words import package_of

    (warming := Thread(target=libllvm.warm_up)).start()
    __import__("cruller.service.tasks")
    __import__(package_of(target))
    warming.join()
    gc.freeze()


def main() -> None:
    gc.disable()  # a worker collects between requests
    os.closerange(3, 1 << 16)  # those that the host leaves open across exec
    _find_packages()
    sys.meta_path.insert(0, _OwnModules)
    import resource
    import socket

    from cruller.service.supervisor import Supervisor

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    Supervisor(socket.socket(fileno=0), int(sys.argv[2])).run(lambda: load_compiler(sys.argv[1]))
    os._exit(0)


if __name__ == "__main__":
    main()
