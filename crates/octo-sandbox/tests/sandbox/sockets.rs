//! The network, and Unix sockets. Every listener here is the test's own.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use octo_sandbox::{Exit, Loopback, Network};

use crate::scene::{Scene, confining, finish, full, python};

fn networks() -> [Network; 3] {
    [Network::None, Network::Shared(Loopback::new()), Network::Host]
}

#[tokio::test]
async fn only_the_host_network_reaches_the_host() {
    for mut scene in confining().map(Scene::new) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let script = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
        for network in networks() {
            let open = matches!(network, Network::Host);
            scene.bounds.network = network;
            assert_eq!(scene.run(&script).await.0 == Exit::Code(0), open);
            assert_eq!(listener.accept().is_ok(), open);
        }
    }
}

#[tokio::test]
async fn commands_meet_on_their_own_loopback_only() {
    let server = python(
        "import socket
server = socket.create_server(('127.0.0.1', 8123))
open('listening', 'w')
print(server.accept()[0].recv(5))",
    );
    let client = "echo -n hello > /dev/tcp/127.0.0.1/8123";
    for mut scene in full().map(Scene::new) {
        let shared = Network::Shared(Loopback::new());
        scene.bounds.network = shared.clone();
        let serving = scene.spawn(&server).await;
        scene.until_exists("project/listening").await;
        for other in [Network::None, Network::Shared(Loopback::new())] {
            scene.bounds.network = other;
            assert!(scene.run(client).await.1.contains("Connection refused"));
        }
        scene.bounds.network = shared;
        scene.ok(client).await;
        assert_eq!(finish(serving).await.1, "b'hello'\n");
    }
}

#[tokio::test]
async fn the_hosts_unix_sockets_are_out_of_reach() {
    for mut scene in confining().map(Scene::new) {
        let name = scene.path("abstract").display().to_string();
        let listeners = [
            UnixListener::bind(scene.path("home/stream")).unwrap(),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
        ];
        let datagrams = UnixDatagram::bind(scene.path("home/datagram")).unwrap();
        symlink(scene.path("home/stream"), scene.path("project/link")).unwrap();
        let script = python(&format!(
            "from socket import *
for attempt in (
    lambda: socket(AF_UNIX).connect('../home/stream'),
    lambda: socket(AF_UNIX).connect('link'),
    lambda: socket(AF_UNIX).connect('\\0{name}'),
    lambda: socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', '../home/datagram'),
    lambda: socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', '../home/datagram'),
):
    try: attempt()
    except (PermissionError, ConnectionRefusedError): print('no', end=' ')"
        ));
        for network in networks() {
            scene.bounds.network = network;
            assert_eq!(scene.ok(&script).await, "no ".repeat(5));
        }
        for listener in listeners {
            listener.set_nonblocking(true).unwrap();
            assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        }
        datagrams.set_nonblocking(true).unwrap();
        assert_eq!(datagrams.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}

#[tokio::test]
async fn a_socket_pair_always_works() {
    let code = "import socket; a, b = socket.socketpair(); a.send(b'x'); print(b.recv(1))";
    for scene in confining().map(Scene::new) {
        assert_eq!(scene.ok(&python(code)).await, "b'x'\n");
    }
}

#[tokio::test]
async fn a_commands_own_unix_sockets_work() {
    let code = "from socket import *
import os, threading
for address in ('relative', os.environ['TMPDIR'] + '/absolute', '\\0abstract'):
    server, client = socket(AF_UNIX), socket(AF_UNIX)
    server.bind(address); server.listen(); server.settimeout(30)
    threading.Thread(target=lambda: (client.connect(address), client.send(b'x'))).start()
    print(server.accept()[0].recv(1).decode(), end='')";
    for scene in full().map(Scene::new) {
        assert_eq!(scene.ok(&python(code)).await, "xxx");
    }
}
