//! Status, streams, signals, terminals and limits.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use crate::account::{Account, as_both};

/// Starts a script, and waits for its first line.
fn started(account: &Account, script: &str) -> Child {
    let mut child = account.exec(&["--timeout", "60"], script).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

#[test]
fn status_and_streams_pass_through() {
    as_both(|account| {
        for (script, status) in [("exit 0", 0), ("exit 1", 1), ("exit 2", 2), ("kill -9 $$", 137), ("kill -9 0", 137)] {
            assert_eq!(account.report(&[], script).0, status);
        }
        assert_eq!(account.shell("echo in | ungamed exec -- cat"), "in");
        assert!(account.shell("ungamed exec -- sh -c 'echo a; echo b >&2; echo c' 2>&1").starts_with("a\nb\nc\n"));
        assert_eq!(account.shell("ungamed exec -- yes | head -1"), "y");
    });
}

#[test]
fn signals_reach_the_command() {
    as_both(|account| {
        for signal in ["INT", "TERM", "HUP", "USR1"] {
            let mut child =
                started(account, &format!("trap 'exit 42' {signal}; echo ready; while :; do sleep 0.01 || :; done"));
            account.shell(&format!("kill -{signal} {}", child.id()));
            assert_eq!(child.wait().unwrap().code(), Some(42), "{signal}");
        }
    });
}

#[test]
fn no_process_outlives_the_command() {
    as_both(|account| {
        let daemon = "setsid sh -c 'trap \"\" TERM HUP; exec 9> lock; flock 9; touch held; sleep 600' >/dev/null 2>&1 &
            while [ ! -e held ]; do sleep 0.01; done; rm held; echo ready";
        account.inside(&[], daemon);
        account.shell("flock --nonblock lock true");
        let mut child = started(account, &format!("{daemon}; sleep 600"));
        account.shell("! flock --nonblock lock true");
        child.kill().and_then(|()| child.wait()).unwrap();
        account.shell("flock --timeout 30 lock true");
    });
}

#[test]
fn limits_stop_the_command() {
    as_both(|account| {
        let hold = "python3 -c 'import time; b = b\"x\" * (60 << 20); time.sleep(30)'";
        for (flag, value, script, limit) in [
            ("--timeout", "200ms", "trap '' TERM; sleep 600", "time"),
            ("--max-output", "1k", "yes", "output"),
            ("--max-memory", "100M", &format!("{hold} & {hold}"), "memory"),
            ("--max-memory", "100M", &format!("head -c 60M /dev/zero > /tmp/a; {hold}"), "memory"),
            (
                "--max-processes",
                "20",
                "python3 -c 'import os, time\ntry:\n  for _ in range(60): os.fork() or time.sleep(30) or os._exit(0)\nfinally: time.sleep(30)'",
                "processes",
            ),
        ] {
            let (status, report) = account.report(&[flag, value], script);
            assert_eq!((status, report["stopped"].as_str()), (125, Some(limit)));
        }
        let mut child = account.exec(&["--max-output", "1k"], "yes").stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(child.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap(), 1024);
        child.wait().unwrap();
        account.inside(&["--max-processes", "3", "--max-memory", "20M"], "sleep 0.1 & sleep 0.1; wait");
    });
}

/// Plays a user at a terminal: it types a line, resizes the window, and presses Ctrl-C.
const USER: &str = r#"
import fcntl, os, pty, struct, sys, termios
pid, fd = pty.fork()
if pid == 0:
    os.execvp("ungamed", ["ungamed", "exec", "--timeout", "60", "--", "sh", "-c", sys.argv[1]])
def until(text, seen=b""):
    while text not in seen:
        seen += os.read(fd, 1)
until(b"name?")
os.write(fd, b"ann\r")
until(b"hello ann\r\n")
fcntl.ioctl(fd, termios.TIOCSWINSZ, struct.pack("HHHH", 33, 99, 0, 0))
until(b"33 99")
os.write(fd, b"\x03")
until(b"ungamed: clean")
assert termios.tcgetattr(fd)[3] & termios.ICANON
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"#;

#[test]
fn a_terminal_passes_through() {
    as_both(|account| {
        let script = "test -t 0 && test -t 1 && tty || exit 1; trap 'stty size' WINCH; trap 'exit 42' INT
            python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")' 2>/dev/null && exit 2
            echo name? > /dev/tty; read name; echo hello $name; while :; do sleep 0.01; done";
        let output = account.command("python3").args(["-c", USER, script]).output().unwrap();
        assert_eq!(output.stdout, b"42\n", "{}", String::from_utf8_lossy(&output.stderr));
    });
}
