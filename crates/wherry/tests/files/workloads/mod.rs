//! Replays `tests/workloads` against what the stock controller manager and scheduler did. The README there has the format.

mod state;
mod world;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use libtest_mimic::{Failed, Trial};
use tempfile::TempDir;
use wherry_object::{Value, changes, json, value, yaml};
use world::World;

use crate::api::{Cluster, workspace};
use crate::scenarios::steps::send_until;
use crate::support::Running;
use crate::{files, is_recording, stem};

const PATIENCE: Duration = Duration::from_secs(30);
/// The stock Job controller gathers changes for a second.
const REFERENCE_QUIET: Duration = Duration::from_millis(2500);
const ACCOUNTS: [&str; 11] = [
    "deployment-controller",
    "replicaset-controller",
    "replication-controller",
    "statefulset-controller",
    "daemon-set-controller",
    "job-controller",
    "cronjob-controller",
    "ttl-after-finished-controller",
    "disruption-controller",
    "generic-garbage-collector",
    "resourcequota-controller",
];

pub fn tests() -> Vec<Trial> {
    let scripts = files("tests/workloads", "yaml").into_iter();
    scripts.map(|path| Trial::test(format!("workloads::{}", stem(&path)), move || replay(&path))).collect()
}

fn replay(path: &Path) -> Result<(), Failed> {
    let name = stem(path);
    let script = yaml::parse(&std::fs::read(path)?)?.value;
    let steps = script["steps"].items();
    let recording = path.with_file_name(format!("recorded/{name}.jsonl"));
    if is_recording() {
        std::fs::write(&recording, record(&script))?;
    }
    let recorded = std::fs::read_to_string(&recording).unwrap_or_default();
    if recorded.lines().count() != steps.len() {
        return Err(format!("the script has changed: run `cargo xtask record workloads/{name}`").into());
    }
    let cluster = Cluster::wherry(&["--in-memory", "--simulate-nodes=1"]);
    let mut world = World::new(&cluster, &script);
    let mut expected = value!({});
    for (index, (step, line)) in steps.iter().zip(recorded.lines()).enumerate() {
        state::apply(&mut expected, &json::parse(line.as_bytes())?);
        let code = world.take(step);
        let began = Instant::now();
        // Twice in a row, so that a state that wherry only passes through does not count.
        let mut matches = 0;
        while matches < 2 {
            let actual = world.observe(step, code);
            matches = if actual == expected { matches + 1 } else { 0 };
            if matches == 0 && began.elapsed() > PATIENCE {
                let differences = changes(&expected, &actual).into_iter();
                let lines =
                    differences.map(|it| format!("\n{}\n  expected {}\n  but got  {}", it.field, it.from, it.to));
                return Err(
                    format!("step {} ({}):{}", index + 1, step["request"].text(), String::from_iter(lines)).into()
                );
            }
            std::thread::sleep(Duration::from_millis(if matches == 0 { 20 } else { 5 }));
        }
    }
    Ok(())
}

/// A line for each step, with what has changed once all is quiet.
fn record(script: &Value) -> String {
    let cluster = Cluster::reference(&[]);
    let folder = TempDir::new().unwrap();
    let mut programs = start_stock_programs(&cluster, folder.path());
    // The controller manager starts its controllers one by one, each with a new account.
    let mut connection = cluster.connect();
    for account in ACCOUNTS {
        let request = format!("GET /api/v1/namespaces/kube-system/serviceaccounts/{account}");
        while send_until(&mut connection, &value!({"request": &request, "until": {"code": 200}}))["code"]
            != Value::Int(200)
        {
            assert!(programs.iter_mut().all(|it| it.0.try_wait().unwrap().is_none()), "a stock program has ended");
        }
    }
    let mut world = World::new(&cluster, script);
    std::thread::sleep(REFERENCE_QUIET);
    let mut before = value!({});
    let mut lines = String::new();
    for step in script["steps"].items() {
        let code = world.take(step);
        let quiet = REFERENCE_QUIET + Duration::from_secs(step["wait"].as_int().unwrap_or(0).unsigned_abs());
        let mut state = Value::Null;
        let mut changed = Instant::now();
        while changed.elapsed() < quiet {
            let present = world.observe(step, code);
            if present != state {
                state = present;
                changed = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(150));
        }
        lines += &format!("{}\n", state::delta(&before, &state));
        before = state;
    }
    lines
}

fn start_stock_programs(cluster: &Cluster, folder: &Path) -> [Running; 2] {
    let listed = Command::new(workspace().join("tools/cluster.py")).arg("tools").output().unwrap();
    let tools = String::from_utf8(listed.stdout).unwrap();
    std::fs::write(folder.join("ca.crt"), &cluster.client.authority).unwrap();
    let server = value!({"server": format!("https://{}", cluster.client.address), "certificate-authority": "ca.crt"});
    let kubeconfig = value!({
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "admin", "user": {"token": "admin-token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
    });
    std::fs::write(folder.join("kubeconfig"), kubeconfig.to_string()).unwrap();
    let start = |program: &str, flags: &[&str]| {
        let mut command = Command::new(Path::new(tools.trim()).join(program));
        command.args(["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]).args(flags);
        Running(command.current_dir(folder).stderr(Stdio::null()).spawn().unwrap())
    };
    // No kubelet keeps the script's nodes alive.
    let flags = [
        "--controllers=*,-node-lifecycle-controller",
        "--use-service-account-credentials",
        "--flex-volume-plugin-dir=flex",
    ];
    [start("kube-controller-manager", &flags), start("kube-scheduler", &[])]
}
