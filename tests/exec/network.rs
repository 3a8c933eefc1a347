//! The network, with servers that the tests start on loopback.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::account::as_both;
use crate::project::column;

/// Answers each connection with the number of bytes that it sent.
fn server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let length = stream.read_to_end(&mut Vec::new()).unwrap();
            write!(stream, "{length}").unwrap();
        }
    });
    port
}

fn ask(host: &str, port: u16) -> String {
    format!(
        "python3 -c \"import socket; s = socket.create_connection(('{host}', {port})); s.sendall(bytes(3000000)); s.shutdown(1); print(s.recv(99).decode())\""
    )
}

#[test]
fn only_what_is_allowed_is_reached() {
    let (open, closed) = (server(), server());
    as_both(|account| {
        assert_eq!(account.shell(&ask("127.0.0.1", closed)), "3000000");
        account.cannot(&[], &ask("127.0.0.1", open));
        for host in ["127.0.0.1", "localhost"] {
            assert_eq!(account.inside(&["--allow", &format!("{host}:{open}")], &ask(host, open)), "3000000");
        }
        let script = format!("{} || {} || exit 9", ask("127.0.0.1", closed), ask("packages.invalid", open));
        let (status, report) = account.report(&["--allow", &format!("127.0.0.1:{open}")], &script);
        assert_eq!(
            (status, column(&report, "refused", "target")),
            (9, vec!["packages.invalid", &format!("127.0.0.1:{closed}")])
        );
    });
}

#[test]
fn an_allowed_name_is_resolved_outside() {
    // The machine's resolver reads this as 127.0.0.1; to ungamed it is a name.
    let port = server();
    as_both(|account| {
        let script =
            format!("address=$(grep ' 127.1$' /etc/hosts | cut -d' ' -f1); echo $address; {}", ask("$address", port));
        assert_eq!(account.inside(&["--allow", &format!("127.1:{port}")], &script), "198.18.0.1\n3000000");
    });
}

#[test]
fn a_command_can_serve_itself() {
    as_both(|account| {
        account.inside(&[], "python3 -c \"import socket; s = socket.create_server(('localhost', 0)); socket.create_connection(s.getsockname())\"");
    });
}

#[test]
fn the_machines_sockets_are_closed() {
    as_both(|account| {
        account.shell("mkdir build ../shown; echo build > .gitignore; git add -A; git commit -qm a");
        let name = account.top.path().display().to_string();
        let paths = ["a.sock", "build/b.sock", "../c.sock", "../shown/d.sock"];
        let _listening = paths.map(|path| UnixListener::bind(account.path(path)).unwrap());
        let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        account.top.shell("find . -type s -exec chmod 777 {} +");
        let connect =
            |path: &str| format!("python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('{path}')\"");
        let tries = [paths.map(connect).join("\n"), connect(&format!("\\0{name}"))].join("\n");
        account.shell(&tries);
        account.cannot(
            &["--read-only", "../shown"],
            &(tries + "\npython3 -c 'import socket; socket.socket(socket.AF_VSOCK)'"),
        );
    });
}
