"""Making and comparing trees of files."""

import os
import stat
import subprocess

GIT_IDENTITY = "[user]\n\tname = Test User\n\temail = test@example.test\n"


def plant(top, files):
    """Writes each file, with the folders that it needs."""
    for name, contents in files.items():
        path = top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())


def picture(top, leave_out=(".git",)):
    """Every path below `top`, with its mode and its contents."""
    found = {}
    for folder, folders, files in os.walk(os.fsencode(top)):
        folders[:] = [name for name in folders if os.fsdecode(name) not in leave_out]
        for name in folders + files:
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            contents = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    contents = file.read()
            found[os.path.relpath(path, os.fsencode(top))] = (oct(mode), contents)
    return found


def git(egret, *words, cwd=None, input=None):
    """What the user's own git prints."""
    done = subprocess.run(
        ["git", *words], cwd=cwd or egret.workspace, env=egret.env, input=input, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="surrogateescape")


def make_repository(egret):
    """Commits the whole workspace, on the branch main."""
    (egret.home / ".gitconfig").write_text(GIT_IDENTITY)
    git(egret, "init", "-q", "-b", "main")
    git(egret, "add", "-A")
    git(egret, "commit", "-q", "-m", "First")
