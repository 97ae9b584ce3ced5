"""What a run shows on a terminal, and how it tells the time that is left."""

import os
from contextlib import suppress

import pytest

from winchain.reports.progress import Progress

NOISY = "print('chatter\\n' * 50 + 'a.c:1:2: warning: unused variable\\nchatter')"


def on_a_terminal(user, *words):
    import pty

    ours, theirs = pty.openpty()
    shown = b""
    with user.start("winchain", *words, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while block := os.read(ours, 4096):
                shown += block
    os.close(ours)
    return shown.decode()


@pytest.mark.linux
def test_a_terminal_gets_the_steps_and_the_warnings_and_the_log_everything(user):
    shown = on_a_terminal(user.scripted(build=NOISY.replace("chatter", "chat' 'ter")), "build", "app")
    assert "chatter" not in shown and "build: " in shown and "\na.c:1:2: warning: unused variable" in shown
    assert user.read("dist/app/logs/build.log").count("chatter") == 51
    assert on_a_terminal(user, "build", "app", "--verbose").count("chatter") == 51


@pytest.mark.linux
def test_a_terminal_gets_the_end_of_a_step_that_failed_and_why_a_step_ran_again(user):
    user.scripted(build="print(*range(100), sep='\\n'); raise SystemExit(3)").winchain("configure", "app")
    user.write("src/new.txt", "")
    shown = on_a_terminal(user, "build", "app")
    assert "Running configure again: new.txt changed" in shown
    assert "The last lines of build:" in shown and "\n99\r" in shown and "\n42\r" not in shown


def test_the_time_left_follows_the_recent_pace():
    progress = Progress()
    progress.note(b"[1/2000] Building\n", 0)
    assert progress.text(1) == "1 of 2,000 steps done"
    progress.note(b"[1000/2000] Building\n", 60)
    progress.note(b"  [1010/2000] Building\nwarning\n", 700)
    progress.note(b"[1110/2000] Building\n", 1300)
    progress.note(b"[1110/2000] Building\n", 1301)
    assert progress.text(1301) == "1,110 of 2,000 steps done, about 1 h 29 min left"
    progress.note(b"[2000/2000] Linking\n", 1400)
    assert progress.text(1400) == ""
