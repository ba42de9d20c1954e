"""Whether a folder is on a network drive."""

import os
import re
import sys
from contextlib import suppress

REMOTE = (
    r"nfs\d?|cifs|smb\w*|afpfs|afs|ceph|lustre|gpfs|beegfs|webdav|davfs\d?"
    r"|fuse\.(?:sshfs|rclone|glusterfs|gvfsd-fuse|s3fs|google-drive-ocamlfuse|onedriver)"
)
LINUX_TABLE = "/proc/self/mounts"
DRIVE_REMOTE = 4


def is_remote(path: os.PathLike[str] | str) -> bool:
    folder = os.path.realpath(path)
    if sys.platform == "win32":
        import ctypes

        drive = os.path.splitdrive(folder)[0] + os.sep
        return bool(ctypes.windll.kernel32.GetDriveTypeW(drive) == DRIVE_REMOTE)
    return is_mounted_remotely(folder, _table())


def is_mounted_remotely(folder: str, table: str) -> bool:
    """Whether `folder` is on a network drive, according to a table of mounts.

    Its lines are `X PATH TYPE …` on Linux, with octal escapes, and `X on PATH (TYPE, …)` on macOS.
    """
    found = re.findall(r"(?m)^.+? on (/.*) \(([\w.-]+)[,)]", table) or [
        (re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place), kind)
        for place, kind in re.findall(r"(?m)^\S+ (/\S*) (\S+) ", table)
    ]
    above = {
        place: kind for place, kind in found if f"{folder}/".startswith(f"{place.rstrip('/')}/")
    }
    return bool(above and re.fullmatch(REMOTE, above[max(above, key=len)]))


def _table() -> str:
    with suppress(OSError), open(LINUX_TABLE, "rb") as table:
        return os.fsdecode(table.read())
    import subprocess

    with suppress(OSError, subprocess.SubprocessError):
        return os.fsdecode(subprocess.run(["/sbin/mount"], capture_output=True, timeout=2).stdout)
    return ""
