//! A server on a scenario's stage, whose log can be read.

use std::process::Stdio;
use std::time::{Duration, Instant};

use wherry_object::{Value, yaml};

use crate::api::{Connection, TOKENS};
use crate::scenarios::stage::Stage;
use crate::support::{Client, Running, serve};

pub fn eventually<T>(mut find: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "what the test waits for has not happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn parse(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().value
}

pub fn stage(scenario: &str) -> Stage {
    Stage::set(&parse(scenario))
}

pub struct Observed<'a> {
    pub stage: &'a Stage,
    pub process: Running,
    pub client: Client,
}

impl<'a> Observed<'a> {
    /// Runs in the stage's folder, with the scenarios' users. Clients trust `serving.crt` if there is one.
    pub fn start(stage: &'a Stage, flags: &str) -> Observed<'a> {
        stage.write("tokens.csv", TOKENS);
        let log = std::fs::File::create(stage.folder().join("log")).unwrap();
        let mut command = serve(stage.folder());
        command.args(["--profile=bare", "--token-auth-file=tokens.csv"]).args(flags.split_whitespace());
        let mut process = Running(command.stdout(Stdio::null()).stderr(log).spawn().unwrap());
        let address = eventually(|| {
            assert!(process.0.try_wait().unwrap().is_none(), "{}", stage.read("log"));
            stage.read("log").split_once("serving on https://")?.1.split(['\n', '"']).next()?.parse().ok()
        });
        let authority = stage.read("serving.crt") + &stage.read(".wherry/ca.crt");
        Observed {
            stage,
            process,
            client: Client { address, authority, certificate: None, token: Some("admin-token") },
        }
    }

    pub fn connect(&self) -> Connection {
        Connection::open(&self.client).unwrap()
    }

    pub fn code(&self, token: &str, request: &str) -> u16 {
        self.connect()
            .send(request, &[("authorization", &format!("Bearer {token}"))], Vec::new())
            .unwrap()
            .status()
            .as_u16()
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.connect().send(&format!("GET {path}"), &[], Vec::new()).unwrap().into_body().into())
            .unwrap()
    }

    /// The first line of the log that has this in it, once there is one.
    pub fn logged(&self, part: &str) -> String {
        eventually(|| self.stage.read("log").lines().find(|line| line.contains(part)).map(String::from))
    }
}
