"""Who can change what a path names: by writing it, or by replacing a folder or a link on the way there."""

import errno
import grp
import os
import pwd
import stat
import struct
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from typing import Literal, NamedTuple

_MOST_LINKS = 40  # as in Linux
# An access control list is a version, and then entries of a tag, rights and an id.
_ACL_HEADER_BYTES, _ACL_ENTRY = 4, "<HHI"
_ACL_USER, _ACL_OWNING_GROUP, _ACL_GROUP = 0x02, 0x04, 0x08


class Writer(NamedTuple):
    kind: Literal["user", "group", "everyone"]
    id: int = 0

    def __str__(self) -> str:
        if self.kind == "everyone":
            return "every user"
        with suppress(KeyError):
            return f"{self.kind} {(pwd.getpwuid(self.id) if self.kind == 'user' else grp.getgrgid(self.id))[0]}"
        return f"{self.kind} {self.id}"


EVERYONE = Writer("everyone")
ROOT = frozenset({Writer("user", 0), Writer("group", 0)})


class Right(NamedTuple):
    writer: Writer
    path: str


def is_among(writer: Writer, others: Set[Writer]) -> bool:
    """Whether all whom `writer` stands for are. A group's members may not be listable, unless it is a user's own."""
    if writer in others or EVERYONE in others:
        return True
    with suppress(KeyError):
        if writer.kind == "user":
            user = pwd.getpwuid(writer.id)
            return any(Writer("group", group) in others for group in os.getgrouplist(user.pw_name, user.pw_gid))
        if writer.kind == "group":
            group = grp.getgrgid(writer.id)
            members = [pwd.getpwnam(name) for name in (group.gr_name, *group.gr_mem)]
            return members[0].pw_gid == writer.id and all(is_among(Writer("user", m.pw_uid), others) for m in members)
    return False


def rights_to_replace(path: str) -> Iterator[Right]:
    """Over each folder and link on the way to the path, as far as the way exists."""
    folder, names, links = "/", os.path.join(os.getcwd(), path).split("/"), 0
    while names:
        step = os.path.normpath(os.path.join(folder, names.pop(0)))
        status = os.stat(folder)
        if status.st_mode & stat.S_ISVTX and os.path.lexists(step):  # as in /tmp, where only owners can remove
            yield Right(Writer("user", status.st_uid), folder)
            yield Right(Writer("user", os.lstat(step).st_uid), step)
        else:
            yield from rights_to_write(folder)
        if os.path.islink(step):
            if (links := links + 1) > _MOST_LINKS:
                return
            folder, names = "/", [*os.path.join(folder, os.readlink(step)).split("/"), *names]
        elif os.path.exists(step):
            folder = step
        else:
            return
        names = [name for name in names if name]


def rights_to_write(path: str) -> Iterator[Right]:
    status = os.stat(path)
    yield Right(Writer("user", status.st_uid), path)  # an owner can change the mode
    if status.st_mode & stat.S_IWOTH:
        yield Right(EVERYONE, path)
    if status.st_mode & stat.S_IWGRP:  # with an access control list, this bit allows its entries
        yield from (Right(writer, path) for writer in _group_class(path, status.st_gid))


def _group_class(path: str, owning_group: int) -> Iterator[Writer]:
    try:
        acl = os.getxattr(path, "system.posix_acl_access")
    except OSError as error:
        if error.errno not in (errno.ENODATA, errno.ENOTSUP):
            raise
        yield Writer("group", owning_group)
        return
    for tag, rights, number in struct.iter_unpack(_ACL_ENTRY, acl[_ACL_HEADER_BYTES:]):
        if rights & os.W_OK and tag == _ACL_USER:
            yield Writer("user", number)
        elif rights & os.W_OK and tag in (_ACL_GROUP, _ACL_OWNING_GROUP):
            yield Writer("group", number if tag == _ACL_GROUP else owning_group)


def rights_to_change(paths: Iterable[str]) -> Iterator[Right]:
    """Over the paths, all that lies in them, and wherever links lead from there."""
    seen = set[str]()

    def from_outside(path: str) -> Iterator[Right]:
        yield from rights_to_replace(path)
        if os.path.exists(path):
            yield from within(os.path.realpath(path))

    def within(path: str) -> Iterator[Right]:
        if path in seen:
            return
        seen.add(path)
        yield from rights_to_write(path)
        for entry in list(os.scandir(path)) if os.path.isdir(path) else ():
            yield from (from_outside if entry.is_symlink() else within)(entry.path)

    for path in paths:
        yield from from_outside(path)
