//! A throwaway server, wherry or the reference, and a blocking client for it.

use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use wherry_object::{Value, json};

use crate::support::{self, Client, Running};

/// The same users as `tools/cluster.py` gives the reference.
pub const TOKENS: &str = "admin-token,admin,admin-uid,system:masters
alice-token,alice,alice-uid,developers
bob-token,bob,bob-uid,auditors
node-token,system:node:node-1,node-uid,system:nodes
";

pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub struct Cluster {
    pub client: Client,
    pub process: Running,
    /// The reference's script says here when it is ready.
    announcements: Option<Lines<BufReader<ChildStdout>>>,
    folder: Option<TempDir>,
}

impl Cluster {
    pub fn wherry(flags: &[&str]) -> Cluster {
        let folder = TempDir::new().unwrap();
        let mut cluster = Cluster::wherry_in(folder.path(), flags);
        cluster.folder = Some(folder);
        cluster
    }

    /// Later flags win, so `flags` can override the ones that make it answer like the reference.
    pub fn wherry_in(folder: &Path, flags: &[&str]) -> Cluster {
        std::fs::write(folder.join("tokens.csv"), TOKENS).unwrap();
        let mut command = support::serve(folder);
        command.args(["--profile=bare", "--token-auth-file=tokens.csv", "--service-cluster-ip-range=10.96.0.0/16"]);
        command.args(["--allow-privileged=true", "--endpoint-reconciler-type=none"]);
        let (process, _) = support::start(command.env("WHERRY_KUBERNETES_VERSION", "1.34").args(flags));
        let client = Client { certificate: None, ..Client::from_kubeconfig(&folder.join(".wherry/kubeconfig")) };
        Cluster { client, process, announcements: None, folder: None }
    }

    pub fn reference(flags: &[&str]) -> Cluster {
        Cluster::reference_of("1.34", flags)
    }

    pub fn reference_of(release: &str, flags: &[&str]) -> Cluster {
        let mut command = Command::new(workspace().join("tools/cluster.py"));
        command.env("WHERRY_KUBERNETES_VERSION", release);
        let mut process = Running(command.arg("reference").args(flags).stdout(Stdio::piped()).spawn().unwrap());
        let mut announcements = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let line = announcements.next().unwrap().unwrap();
        let kubeconfig = line.split(' ').find_map(|word| word.strip_prefix("KUBECONFIG=")).unwrap();
        let client = Client {
            address: line.rsplit("https://").next().unwrap().parse().unwrap(),
            authority: std::fs::read_to_string(Path::new(kubeconfig).with_file_name("tls.crt")).unwrap(),
            certificate: None,
            token: None,
        };
        Cluster { client, process, announcements: Some(announcements), folder: None }
    }

    /// Kills the server, and starts it on the same data. wherry gets another port, and no flags.
    pub fn restart(&mut self) {
        if let Some(announcements) = &mut self.announcements {
            kill_process(Pid::from_child(&self.process.0), Signal::USR1).unwrap();
            announcements.next().unwrap().unwrap();
            return;
        }
        self.process.0.kill().unwrap();
        self.process.0.wait().unwrap();
        let folder = self.folder.take().unwrap();
        *self = Cluster::wherry_in(folder.path(), &[]);
        self.folder = Some(folder);
    }

    pub fn connect(&self) -> Connection {
        Connection::open(&self.client).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // The script stops its own children, which a kill would leave behind.
        if self.announcements.is_some() {
            self.process.terminate();
        }
    }
}

pub type Failure = Box<dyn std::error::Error>;

pub struct Connection {
    runtime: tokio::runtime::Runtime,
    sender: SendRequest<Full<Bytes>>,
}

impl Connection {
    pub fn open(client: &Client) -> Result<Connection, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let sender = runtime.block_on(async {
            let socket = tokio::net::TcpStream::connect(client.address).await?;
            socket.set_nodelay(true)?;
            let stream =
                tokio_rustls::TlsConnector::from(client.tls()).connect(client.address.ip().into(), socket).await?;
            let (sender, connection) = handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            Ok::<_, Failure>(sender)
        })?;
        Ok(Connection { runtime, sender })
    }

    /// `line` is a method and a path. Without other headers, the administrator sends JSON.
    pub fn send(
        &mut self,
        line: &str,
        headers: &[(&str, &str)],
        body: Vec<u8>,
    ) -> Result<http::Response<Bytes>, Failure> {
        let (method, path) = line.split_once(' ').ok_or("a request needs a method and a path")?;
        let mut request = http::Request::builder().method(method).uri(path.replace(' ', "%20"));
        let usual = [
            ("host", "localhost"),
            ("user-agent", "test"),
            ("authorization", "Bearer admin-token"),
            ("content-type", "application/json"),
        ];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| !given.eq_ignore_ascii_case(name)));
        for (name, value) in usual.chain(headers).filter(|(_, value)| !value.is_empty()) {
            request = request.header(*name, *value);
        }
        self.runtime.block_on(async {
            self.sender.ready().await?;
            let (head, body) = self.sender.send_request(request.body(body.into())?).await?.into_parts();
            Ok(http::Response::from_parts(head, body.collect().await?.to_bytes()))
        })
    }

    pub fn call(&mut self, line: &str, body: &Value) -> Result<(u16, Value), Failure> {
        let response = self.send(line, &[], if body.is_null() { Vec::new() } else { json::to_vec(body) })?;
        Ok((response.status().as_u16(), json::parse_stored(response.body())?))
    }

    /// The answer to a request that has to succeed.
    pub fn must(&mut self, line: &str, body: &Value) -> Value {
        let (code, answer) = self.call(line, body).unwrap();
        assert!(code < 300, "{line}: {answer}");
        answer
    }
}
