//! Runs the built program, on loopback only, and talks to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::{Pid, Signal, kill_process};
use wherry_transport::{KeyPairPem, crypto, pem};

pub fn wherry(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wherry"));
    command.current_dir(folder).env_remove("WHERRY_PROFILE").env_remove("WHERRY_CONTROLLERS");
    command.env_remove("WHERRY_KUBERNETES_VERSION");
    for name in ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command
}

pub fn serve(folder: &Path) -> Command {
    let mut command = wherry(folder);
    command.args(["serve", "--secure-port=0"]);
    command
}

/// What a command that must fail prints.
pub fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

pub fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// A child that is killed when the test ends.
pub struct Running(pub Child);

impl Running {
    pub fn terminate(&mut self) -> ExitStatus {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        self.0.wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Starts a server, and returns once it says where it listens.
pub fn start(command: &mut Command) -> (Running, SocketAddr) {
    let mut server = Running(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let mut log = String::new();
    for line in BufReader::new(server.0.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if let Some((_, address)) = line.split_once("serving on https://") {
            return (server, address.parse().unwrap());
        }
        log += &line;
    }
    panic!("the server did not start: {log}");
}

#[derive(Clone)]
pub struct Client {
    pub address: SocketAddr,
    pub authority: String,
    pub certificate: Option<KeyPairPem>,
    pub token: Option<&'static str>,
}

impl Client {
    pub fn from_kubeconfig(path: &Path) -> Client {
        let text = std::fs::read_to_string(path).unwrap();
        let field = |name: &str| text.lines().find_map(|line| line.trim_start().strip_prefix(name)).unwrap();
        let data = |name: &str| String::from_utf8(BASE64_STANDARD.decode(field(name)).unwrap()).unwrap();
        Client {
            address: field("server: https://").parse().unwrap(),
            authority: data("certificate-authority-data: "),
            certificate: Some(KeyPairPem {
                certificate: data("client-certificate-data: "),
                key: data("client-key-data: "),
            }),
            token: None,
        }
    }

    pub fn tls(&self) -> Arc<rustls::ClientConfig> {
        let certificates = |text: &str| pem::certificates(text.as_bytes()).unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(certificates(&self.authority));
        let config = rustls::ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let config = config.unwrap().with_root_certificates(roots);
        Arc::new(match &self.certificate {
            None => config.with_no_client_auth(),
            Some(KeyPairPem { certificate, key }) => config
                .with_client_auth_cert(certificates(certificate), pem::private_key(key.as_bytes()).unwrap())
                .unwrap(),
        })
    }

    pub fn connect(&self) -> impl Read + Write + use<> {
        let session = rustls::ClientConnection::new(self.tls(), self.address.ip().into()).unwrap();
        rustls::StreamOwned::new(session, TcpStream::connect(self.address).unwrap())
    }

    pub fn status_of(&self, path: &str) -> u16 {
        let authorization = self.token.map(|token| format!("Authorization: Bearer {token}\r\n")).unwrap_or_default();
        status_of(self.connect(), path, &authorization)
    }
}

pub fn status_of(mut stream: impl Read + Write, path: &str, headers: &str) -> u16 {
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: test\r\n{headers}\r\n").as_bytes()).unwrap();
    let status_line = BufReader::new(stream).lines().next().unwrap().unwrap();
    status_line.split(' ').nth(1).unwrap().parse().unwrap()
}
