"""How loaders come to list the driver: once, and never from where somebody untrusted can change it."""

import os
import platform
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from harness.host_programs import PACKAGE, SHIPPED_DRIVER

from cruller.cli.writers import EVERYONE, Writer, is_among, rights_to_change

pytestmark = pytest.mark.cpu_only
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="gives files to another user")
STRANGER = 54321


@pytest.mark.parametrize("way", ["filenames", "missing file", "other .icd", "link"])
def test_pyopencl_lists_the_driver_once(tmp_path, way):
    (link := tmp_path / "linked.so").symlink_to(SHIPPED_DRIVER)
    names = {"filenames": f"/absent.so:{SHIPPED_DRIVER}", "missing file": "/absent/libcruller.so", "link": str(link)}
    if way == "other .icd":
        (tmp_path / "mine.icd").write_text(f"{SHIPPED_DRIVER}\n")
    settings = {"OCL_ICD_VENDORS": str(tmp_path)} | ({"OCL_ICD_FILENAMES": names[way]} if way in names else {})
    listing = "import pyopencl; print([each.name for each in pyopencl.get_platforms()].count('Cruller'))"
    assert subprocess.check_output([sys.executable, "-c", listing], env=os.environ | settings) == b"1\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="knows the makers of x86 CPUs")
def test_the_vendor_id_is_the_pci_id_of_the_cpu_s_maker(device):
    maker = re.search(r"vendor_id\s*: (\w+)", Path("/proc/cpuinfo").read_text())[1]
    assert device.vendor_id == {"GenuineIntel": 0x8086, "AuthenticAMD": 0x1022, "HygonGenuine": 0x1D94}[maker]


@pytest.fixture
def installed(tmp_path):
    """A copy of the package, and a function that runs its command."""
    package = tmp_path / "home" / "site" / "cruller"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("compiled"))
    settings = {"PYTHONPATH": str(package.parent), "CONDA_PREFIX": str(tmp_path / "conda")}

    def cruller(*words):
        command = [sys.executable, "-m", "cruller", *words]
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)

    return package, tmp_path / "conda/etc/OpenCL/vendors", cruller


@pytest.mark.parametrize("part", ["libcruller.so", "service/start.py", "../.."])
def test_register_refuses_what_others_can_change(installed, part):
    package, vendors, cruller = installed
    (exposed := (package / part).resolve()).chmod(0o777)
    refusal = cruller("register", "--vendors", vendors)
    assert refusal.returncode == 1 and f"every user can change {exposed} " in refusal.stderr
    assert "/opt/cruller/bin/cruller register --system" in refusal.stderr and not vendors.parents[2].exists()


def test_register_refuses_a_python_that_others_can_change(installed, tmp_path):
    package, vendors, cruller = installed
    (folder := tmp_path / "bin").mkdir()
    folder.chmod(0o777)
    (folder / "python").symlink_to(sys.executable)
    (package / "interpreter.txt").write_text(str(folder / "python"))
    assert f"every user can change {folder} " in cruller("register", "--vendors", vendors).stderr


@as_root
def test_a_user_s_installation_may_be_registered_only_in_that_user_s_folder(installed):
    package, vendors, cruller = installed
    vendors.mkdir(parents=True)
    os.chown(package, STRANGER, 0)
    assert f"user {STRANGER} can change {package} " in cruller("register", "--vendors", vendors).stderr
    os.chown(vendors, STRANGER, 0)
    assert cruller("register", "--vendors", vendors).returncode == 0


def test_doctor_warns_of_an_unsafe_registration(installed):
    package, vendors, cruller = installed
    assert cruller("register", "--vendors", vendors).returncode == 0
    package.chmod(0o777)
    (package / "cli" / "self_test.py").write_text("raise SystemExit(1)")
    assert f"warning registered  {vendors}/cruller.icd is unsafe: every user can change" in cruller("doctor").stdout


def writers(path):
    return {right.writer for right in rights_to_change([str(path)])}


def test_links_lead_to_other_folders_and_their_writers(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    (shared := tmp_path / "shared").mkdir()
    (shared / "module.py").touch()
    (tree / "module.py").symlink_to("../shared/module.py")
    (tree / "loop").symlink_to("loop")
    (tree / "self").symlink_to(".")
    assert EVERYONE not in writers(tree)
    shared.chmod(0o777)
    assert EVERYONE in writers(tree)
    shared.chmod(0o1777)  # only its owner can replace the file, but anybody can make it
    assert EVERYONE not in writers(tree)
    (shared / "module.py").unlink()
    assert EVERYONE in writers(tree)


def test_groups_and_access_control_lists_give_writers(tmp_path):
    (path := tmp_path / "module.py").touch()
    path.chmod(0o664)
    assert Writer("group", path.stat().st_gid) in writers(path)
    owner, user, group, mask, others, no_id = 0x01, 0x02, 0x04, 0x10, 0x20, 0xFFFFFFFF
    entries = [(owner, 6, no_id), (user, 6, STRANGER), (group, 4, no_id), (mask, 6, no_id), (others, 4, no_id)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", acl)
    except OSError as error:
        pytest.skip(f"no access control lists here: {error}")
    assert Writer("user", STRANGER) in writers(path)
    path.chmod(0o644)
    assert Writer("user", STRANGER) not in writers(path)


def test_a_user_s_own_group_and_a_group_s_members_are_trusted_with_them():
    user, group = Writer("user", 0), Writer("group", 0)
    assert is_among(group, {user}) and is_among(user, {group}) and is_among(user, {EVERYONE})
    assert not any(is_among(other, {user, group}) for other in (Writer("group", STRANGER), EVERYONE))
