"""`workspace_mode: review` and `egret review`."""

import json
import os
import pathlib
import random
import shutil
import subprocess
import textwrap

import pytest
from harness.backends import containers
from harness.egret import wait_until
from harness.trees import git, make_repository, picture, plant

LINES = "".join(f"line {number}\n" for number in range(5000))
FILES = {
    "README.md": "# App\n",
    "src/long.txt": LINES,
    "src/old.py": "print('moved')\n",
    "src/gone.py": "gone\n",
    "tool.sh": "#!/bin/sh\n",
    "logo.png": bytes(range(256)) * 9,
    "docs/a/one.md": "one\n",
    "docs/two.md": "two\n",
    "remade/kept": "kept\n",
    "remade/lost": "lost\n",
    "was-file": "file\n",
    "was-folder/inner": "inner\n",
    "to-link": "plain\n",
    "touched": "same\n",
}
EVERY_KIND = r"""
    printf 'no newline' >> README.md
    sed -i -e '2s/.*/early/' -e '4990s/.*/late/' src/long.txt
    mv src/old.py new.py
    rm src/gone.py
    chmod +x tool.sh
    printf '\0\1\2' >> logo.png
    rm -r docs
    rm -r remade; mkdir remade; echo kept > remade/kept
    rm was-file; mkdir was-file; echo in > was-file/now
    rm -r was-folder; echo flat > was-folder
    ln -sf README.md to-link
    touch touched; : >> touched
    : > empty
    echo a > 'two words'; echo b > "$(printf 'new\nline\033[31m')"; echo c > "$(printf 'bad\377')"
    echo d > ./-rf; echo e > 'quo"te\back'; echo f > ':(glob)*'
"""


@pytest.fixture
def project(egret):
    plant(egret.workspace, FILES)
    egret.write_policy("name: coder", "sandbox: {workspace_mode: review}")
    return egret


def work(egret, script):
    """Runs the script as the agent, and returns the run's id."""
    egret.sh("set -e\n" + textwrap.dedent(script))
    return egret.audit(event="run_start")[-1]["run"]


def done_directly(egret, script):
    """What the workspace would hold, had the script run in it."""
    copy = egret.root / "directly"
    shutil.copytree(egret.workspace, copy, symlinks=True)
    subprocess.run(["sh", "-ec", textwrap.dedent(script)], cwd=copy, check=True)
    return picture(copy)


def changes(egret, run):
    return {entry["path"]: entry for entry in egret.listing("review", run)}


def test_the_workspace_is_untouched_until_every_kind_of_change_is_applied(project):
    before, expected = picture(project.workspace), done_directly(project, EVERY_KIND)
    run = work(project, EVERY_KIND)
    assert picture(project.workspace) == before

    listed = changes(project, run)
    assert {path: entry["change"] for path, entry in listed.items()} == {
        **dict.fromkeys(["README.md", "src/long.txt", "logo.png"], "modified"),
        **dict.fromkeys(["src/gone.py", "docs/a/one.md", "docs/two.md"], "deleted"),
        **dict.fromkeys(["remade/lost", "was-folder/inner"], "deleted"),
        **dict.fromkeys(["was-file", "was-folder", "to-link"], "replaced"),
        **dict.fromkeys(["was-file/now", "empty", "two words", "new\nline\033[31m"], "added"),
        **dict.fromkeys(["bad\\xff", "-rf", 'quo"te\\back', ":(glob)*"], "added"),
        "new.py": "renamed",
        "tool.sh": "mode",
    }
    assert listed["new.py"]["from"] == "src/old.py"
    assert listed["logo.png"]["binary"] and not listed["README.md"]["binary"]
    assert (listed["tool.sh"]["old_mode"], listed["tool.sh"]["mode"]) == ("644", "755")
    assert listed["to-link"]["link"] == "README.md"
    text = project("review", run).stdout
    assert "\033" not in text and len(text.splitlines()) == len(listed)
    assert "  renamed   src/old.py -> new.py\n" in text

    assert "applied 21 changes" in project("review", run, "--apply").stderr
    assert picture(project.workspace) == expected
    assert project.listing("review") == []
    assert "have been applied" in project("review", run, "--apply").stderr
    project("review", run, "--discard", status=1)


def test_git_takes_the_patch_and_gets_the_same_files(project):
    expected = done_directly(project, EVERY_KIND)
    run = work(project, EVERY_KIND)
    patch = project("review", run, "--patch", text=False).stdout
    assert b"-line 1\n+early\n" in patch and b"line 2500" not in patch
    git(project, "apply", input=patch)
    assert picture(project.workspace) == expected
    # Changes that the host has made too are no conflict.
    project("review", run, "--apply")
    assert picture(project.workspace) == expected


def test_patches_of_random_edits_apply(project):
    chance = random.Random(7)

    def text():
        lines = chance.choices(["a\n", "b\n", "c\r\n", "\n", "-- d\n"], k=chance.randrange(25))
        return "".join(lines) + chance.choice(["", "", "end", "\0"])

    plant(project.workspace, {f"random/{number}": text() for number in range(200)})
    plant(project.workspace, {f"next/{number}": text() for number in range(200)})
    run = work(project, "cp next/* random/")
    git(project, "apply", input=project("review", run, "--patch", text=False).stdout)
    assert picture(project.workspace / "random") == picture(project.workspace / "next")


def test_a_terminal_gets_no_escape_from_a_patch(project, terminal):
    run = work(project, r"printf '\033]0;owned\007\ttab\n' >> README.md")
    terminal.type(f"egret review {run} --patch\n")
    terminal.expect(r"\+\\x1b\]0;owned\\x07\ttab")


def test_discard_leaves_nothing_whatever_the_agent_made(project):
    before = picture(project.workspace)
    said = project.python(
        """
        import os
        for _ in range(3000):
            os.mkdir("deep")
            os.chdir("deep")
        os.chmod("..", 0)
        """
    ).stderr
    assert "can only be discarded" in said
    (waiting,) = project.listing("review")
    project("review", waiting["run"], "--apply", status=2)
    project("review", waiting["run"], "--discard")
    assert picture(project.workspace) == before
    assert os.listdir(project.state / "reviews" / waiting["run"]) == ["about"]


def test_odd_modes_and_special_files_are_tamed(project):
    run = work(
        project,
        """
        mkdir -p shut/in hollow; echo x > shut/in/file; chmod 0 shut/in/file shut/in shut
        cp tool.sh setuid; chmod 6755 setuid; mkfifo pipe; truncate -s 1T sparse; chmod 0 .
        """,
    )
    assert set(changes(project, run)) == {"shut/in/file", "hollow", "setuid", "sparse"}
    assert "sparse is over 64" in project("review", run, "--patch", status=1).stderr
    project("review", run, "--apply")
    made = {name: os.stat(project.workspace / name) for name in ["shut", "setuid", "sparse"]}
    assert [oct(made[name].st_mode) for name in ["shut", "setuid"]] == ["0o40700", "0o100755"]
    assert (made["sparse"].st_size, made["sparse"].st_blocks) == (1 << 40, 0)
    assert (project.workspace / "shut/in/file").read_text() == "x\n"


def test_what_runs_on_the_host_is_marked(project):
    plant(project.workspace, {"scripts/check": "true\n", "tools/hooks/README": "\n"})
    make_repository(project)
    git(project, "config", "core.hooksPath", "tools/hooks")
    (project.workspace / ".git/hooks/pre-push").symlink_to("../../scripts/check")
    marked = {
        ".github/workflows/ci.yml": "a CI job",
        ".vscode/tasks.json": "an editor's tasks",
        ".husky/pre-commit": "a git hook",
        "tools/hooks/pre-commit": "a git hook",
        "scripts/check": "a git hook",
        "vendor/.git/config": "git's settings",
        "sub/egret.yaml": "an egret policy",
        "src/plain.py": "",
    }
    script = f"for f in {' '.join(marked)}; do mkdir -p ${{f%/*}}; echo x > $f; done"
    run = work(project, script + "; ln -s /etc/passwd out")
    listed = changes(project, run)
    assert listed.pop("out")["leads_outside"]
    assert {path: entry["runs_on_host"] for path, entry in listed.items()} == marked
    assert "! added     sub/egret.yaml  (runs on the host" in project("review", run).stdout


def test_an_applied_policy_is_not_trusted(project):
    run = work(project, "mkdir sub; echo 'version: 1' > sub/egret.yaml")
    project("review", run, "--apply")
    assert "egret trust" in project("-c", "sub/egret.yaml", "run", "true", status=125).stderr


def edit_keeping_times(path):
    times = os.stat(path)
    path.write_text("# Mine\n"[: times.st_size])
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "deed", "act"),
    [
        ("README.md", "changed", lambda path: path.write_text("mine\n")),
        ("README.md", "changed", edit_keeping_times),
        ("README.md", "changed", lambda path: path.chmod(0o755)),
        ("README.md", "removed", lambda path: path.unlink()),
        ("src/gone.py", "changed", lambda path: path.write_text("needed\n")),
        ("empty", "made", lambda path: path.write_text("mine\n")),
        ("docs/a/mine.md", "made", lambda path: path.write_text("mine\n")),
    ],
)
def test_a_change_on_the_host_stops_all_of_it(project, name, deed, act):
    run = work(project, EVERY_KIND)
    act(project.workspace / name)
    before = picture(project.workspace)
    said = project("review", run, "--apply", status=1).stderr
    assert said.count("conflict: ") == 1 and f"{name} was {deed} on the host" in said
    assert picture(project.workspace) == before


def test_a_change_during_the_run_is_a_conflict_and_a_live_run_cannot_be_applied(project):
    run = project.detach("sh", "-c", "echo agent >> README.md; echo 1 > done; sleep 1000")
    wait_until(lambda: "done" in changes(project, run), "the agent has written")
    assert [entry["state"] for entry in project.listing("review")] == ["live"]
    for decision in ["--apply", "--discard"]:
        assert "still going" in project("review", run, decision, status=1).stderr
    (project.workspace / "README.md").write_text("mine\n")
    project("kill", run)
    assert changes(project, run)["README.md"]["conflict"]
    project("review", run, "--apply", status=1)
    project("review", run, "--apply", "--except", "README.md")
    assert (project.workspace / "README.md").read_text() == "mine\n"
    assert (project.workspace / "done").exists()


def test_other_files_and_a_mere_touch_are_no_conflict(project):
    run = work(project, "echo more >> README.md; rm -r docs")
    (project.workspace / "touched").write_text("mine\n")
    (project.workspace / "README.md").unlink()
    (project.workspace / "README.md").write_text(FILES["README.md"])
    project("review", run, "--apply", "--except", "typo", status=2)
    project("review", "coder", "--apply", "--except", "./docs/a/")
    found = picture(project.workspace)
    assert (found[b"README.md"][1], found[b"touched"][1]) == (b"# App\nmore\n", b"mine\n")
    assert b"docs/a/one.md" in found and b"docs/two.md" not in found


def test_nothing_is_written_through_a_link(project):
    outside = project.root / "outside"
    plant(outside, {"long.txt": LINES, "file": "theirs\n"})
    (project.workspace / "folder-link").symlink_to(outside)
    (project.workspace / "file-link").symlink_to(outside / "file")
    before = picture(outside)
    run = work(
        project,
        f"""
        rm folder-link file-link; mkdir folder-link; echo x | tee folder-link/file file-link src/new
        rm -r docs; ln -s {outside} docs
        """,
    )
    (project.workspace / "src").rename(project.workspace / "src-aside")
    (project.workspace / "src").symlink_to(outside)
    assert "src was replaced on the host" in project("review", run, "--apply", status=1).stderr
    (project.workspace / "src").unlink()
    (project.workspace / "src-aside").rename(project.workspace / "src")
    project("review", run, "--apply")
    assert picture(outside) == before
    assert (project.workspace / "folder-link/file").read_text() == "x\n"


def test_an_apply_goes_on_from_a_crash_at_every_step(project, tmp_path):
    library = tmp_path / "crash_at.so"
    source = pathlib.Path(__file__).parent / "harness/crash_at.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    script = """
        echo more >> README.md; mv src/old.py new.py; rm -r docs/a; ln -sf README.md to-link
        rm was-file; mkdir was-file; echo in > was-file/now
        rm -r was-folder; echo flat > was-folder
    """
    expected = done_directly(project, script)
    shutil.copytree(project.workspace, tmp_path / "fresh")
    crashes = 0
    while True:
        project.flags = ["-w", str(shutil.copytree(tmp_path / "fresh", tmp_path / f"{crashes}"))]
        run = work(project, script)
        env = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        first = project(
            "review", run, "--apply", status=None, env=env | {"CRASH_AT": f"{crashes + 1}"}
        )
        second = project("review", run, "--apply")
        assert picture(project.flags[1]) == expected, crashes
        if "have been applied" in second.stderr:
            break
        assert first.returncode == -9
        crashes += 1
    assert crashes > 15


def test_the_changes_of_a_run_that_died_are_still_there(project):
    process = project.start("run", "sh", "-c", "echo x > made; echo ready; sleep 1000")
    assert process.stdout.readline() == "ready\n"
    process.kill()
    process.communicate()
    project("review", "coder", "--apply")
    assert (project.workspace / "made").read_text() == "x\n"


def test_the_log_and_its_bundle_list_the_files(project):
    script = "rm src/gone.py; mv src/old.py new.py; mkdir many; cd many; seq 3000 | xargs touch"
    run = work(project, script)
    project("audit", "export", project.root / "bundle", "--run", run)
    for where in [(), ("--log", project.root / "bundle")]:
        events = project.audit(*where, event="files")
        found = {(event["change"], path) for event in events for path in event["paths"]}
        added = {("added", f"many/{number + 1}") for number in range(3000)}
        assert found == {("deleted", "src/gone.py"), ("renamed", "new.py"), *added}
        assert [event["from"] for event in events if event["from"]] == [["src/old.py"]]


def test_a_run_that_changes_nothing_leaves_nothing_to_review(project):
    make_repository(project)
    run = work(project, "touch touched; git status")
    assert project.listing("review") == []
    result = project("review", run)
    assert (result.stdout, "changed nothing" in result.stderr) == ("", True)


def test_the_start_copies_no_file(project):
    plant(project.workspace, {"large": random.Random(1).randbytes(8 << 20)})
    run = work(project, "cat large > /dev/null; echo x > made")
    kept = picture(project.state / "reviews" / run / "upper")
    assert list(kept) == [b"made"]


def test_the_agents_commits_are_kept_on_branches_of_their_own(project):
    make_repository(project)
    run = work(
        project,
        """
        echo more >> README.md; git commit -qam One; git gc -q
        git switch -q -c topic; git mv src/old.py new.py; git commit -qm Two; echo later > loose
        """,
    )
    listed = project.listing("review", run)
    assert [entry.get("path") or entry["branch"] for entry in listed] == [
        *("README.md", "loose", "new.py", "main", "topic")
    ]
    project("review", run, "--apply")
    assert git(project, "log", "--format=%s") == "First\n"
    assert git(project, "log", "--format=%s", f"egret/{run}/main") == "One\nFirst\n"
    git(project, "reset", "-q", f"egret/{run}/topic")
    assert git(project, "log", "--format=%s") == "Two\nOne\nFirst\n"
    assert git(project, "status", "--porcelain", "--branch") == "## main\n?? loose\n"
    git(project, "fsck", "--strict")


def test_nothing_else_of_the_repository_is_carried_over(project):
    make_repository(project)
    (project.workspace / "touched").write_text("stashed\n")
    git(project, "stash", "-q")
    before = picture(project.workspace / ".git")
    run = work(
        project,
        f"""
        echo x > unseen; git add unseen; rm unseen; git stash drop -q; git tag v1; echo x > made
        rm -rf .git/objects/??; ln -sf {project.root}/outside .git/COMMIT_EDITMSG
        : > .git/index.lock
        """,
    )
    assert list(changes(project, run)) == ["made"]
    project("review", run, "--apply")
    assert picture(project.workspace / ".git") == before


def test_a_forged_object_is_not_taken(project):
    make_repository(project)
    run = work(
        project,
        """
        path() { git rev-parse "$1" | sed 's|..|.git/objects/&/|'; }
        echo shown > file; git add file; git commit -qm Forged
        cp -f "$(path "$(echo unseen | git hash-object -w --stdin)")" "$(path HEAD:file)"
        """,
    )
    assert "cannot keep the agent's commits" in project("review", run, "--apply", status=2).stderr
    assert not (project.workspace / "file").exists()
    project("review", run, "--apply", "--except", ".git")
    assert git(project, "log", "--all", "--format=%s") == "First\n"


def test_all_of_any_other_repository_is_listed(project):
    plant(project.workspace, {"lib/.git/objects/ab/cd": "object"})
    run = work(project, "rm -r lib/.git/objects/ab; mkdir -p t/.git/logs; echo x > t/.git/logs/p")
    assert set(changes(project, run)) == {"lib/.git/objects/ab/cd", "t/.git/logs/p"}


def test_commit_runs_no_filter(project):
    plant(project.workspace, {".gitattributes": "*.json filter=tidy\n", "old.json": "{}\n"})
    make_repository(project)
    git(project, "config", "filter.tidy.clean", "python3 -m json.tool")
    alarm = project.root / "alarm"
    run = work(project, f"echo \"open('{alarm}', 'w')\" > json.py")
    assert "committed" in project("review", run, "--commit", "Plain").stderr
    run = work(project, "echo {} > new.json")
    assert "commit them yourself" in project("review", run, "--commit", "M", status=2).stderr
    assert (project.workspace / "new.json").exists() and not alarm.exists()


def test_a_patch_below_the_top_of_a_repository_says_how_to_apply_it(project):
    make_repository(project)
    project.flags = ["-w", "src"]
    run = work(project, "echo x > made")
    assert "git apply --directory=src" in project("review", run, "--patch").stderr
    project("review", run, "--commit", "Below")
    assert git(project, "show", "--name-only", "--format=%s") == "Below\n\nsrc/made\n"


def test_commit_takes_the_runs_changes_alone_and_runs_nothing_of_the_agents(project):
    plant(project.workspace, {".gitignore": "*.log\n", "bin/keep": "\n", "mine": "1\n"})
    make_repository(project)
    git(project, "config", "core.hooksPath", ".husky")
    (project.workspace / "mine").write_text("2\n")
    git(project, "add", "mine")
    alarm = project.root / "alarm"
    project.env["PATH"] = f"{project.workspace}/bin:/usr/bin:/bin"
    traps = f"""
    echo x > build.log; mkdir .husky; git init -q nested; echo x > nested/file
    git -C nested config core.fsmonitor 'touch {alarm}'
    for trap in .husky/pre-commit .husky/post-commit .husky/reference-transaction bin/git; do
      printf '#!/bin/sh\\ntouch {alarm}\\n' > $trap; chmod +x $trap
    done
    """
    run = work(project, EVERY_KIND + traps)
    assert "committed" in project("review", run, "--commit", "-From the run").stderr
    assert not alarm.exists()
    project.env["PATH"] = "/usr/bin:/bin"
    shutil.rmtree(project.workspace / "nested")
    assert git(project, "log", "--format=%s") == "-From the run\nFirst\n"
    assert git(project, "status", "--porcelain", "--ignored") == "M  mine\n!! build.log\n"


def test_commit_changes_nothing_where_it_cannot_be_made(project):
    before = picture(project.workspace)
    run = work(project, "echo x > made")
    assert "not in a git work tree" in project("review", run, "--commit", "M", status=2).stderr
    second = work(project, "git init -q")
    assert "2 runs" in project("review", "coder", status=2).stderr
    make_repository(project)
    (project.workspace / ".git/MERGE_HEAD").write_text(git(project, "rev-parse", "HEAD"))
    assert "MERGE_HEAD" in project("review", run, "--commit", "M", status=2).stderr
    assert picture(project.workspace) == before

    shutil.rmtree(project.workspace / ".git")
    git(project, "init", "-q", cwd=project.home)
    assert "agent made this .git" in project("review", second, "--commit", "M", status=2).stderr
    assert picture(project.workspace, ()) == before


def test_protected_and_hidden_files_stay_so(egret):
    plant(egret.workspace, {".env": "SECRET=1\n", "out/keep": ""})
    egret.write_policy("sandbox: {workspace_mode: review, hide: [.env], write: [out]}")
    make_repository(egret)
    script = """
        test ! -s .env && echo direct > out/file
        ! (echo x >> egret.yaml || rm .env || echo x > .git/hooks/pre-commit || mv .git away)
    """
    assert changes(egret, work(egret, script)) == {}
    assert (egret.workspace / "out/file").read_text() == "direct\n"


def test_a_folder_is_renamed_by_copying(project):
    program = "import os\ntry: os.rename('docs', 'd')\nexcept OSError as e: print(e.errno)"
    assert project.python(program).stdout == "18\n"
    listed = changes(project, work(project, "mv docs manual"))
    assert {path: entry["from"] for path, entry in listed.items()} == {
        "manual/a/one.md": "docs/a/one.md",
        "manual/two.md": "docs/two.md",
    }


def test_a_workspace_may_have_any_name(project):
    odd = project.home / "a:b,c\\d"
    odd.mkdir()
    project.flags = ["-w", str(odd)]
    project("review", work(project, "echo x > made"), "--apply")
    assert os.listdir(odd) == ["made"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nobody"], "no run has"),
        (["--apply"], "name the run"),
        (["coder", "--apply", "--discard"], "only one of"),
        (["coder", "--commit", " "], "needs a message"),
        (["coder"], "workspace_mode: review"),
    ],
)
def test_bad_usage(egret, words, said):
    egret.write_policy("name: coder")
    egret("run", "true")
    assert said in egret("review", *words, status=2).stderr


def test_a_newer_or_damaged_record_is_refused(project):
    run = work(project, "echo x > made")
    record = project.state / "reviews" / run / "changes"
    whole = record.read_bytes()
    for text, said in [(whole.replace(b" 1\n", b" 2\n", 1), "newer"), (whole[:-3], "damaged")]:
        record.write_bytes(text)
        assert said in project("review", run, "--apply", status=2).stderr
    assert json.loads(project("review", "--json").stdout)["run"] == run
    project("review", run, "--discard")


def test_the_state_folder_cannot_be_inside(project):
    env = {"EGRET_HOME": str(project.workspace / "state")}
    project("trust", env=env)
    assert "set EGRET_HOME" in project("run", "true", env=env, status=125).stderr


@containers
def test_a_container_cannot_have_it(project):
    assert "does not work with the" in project("run", "true", status=125).stderr
