use super::tables::{AREAS, Standing};
use super::{Flag, Invocation};

/// The text of `--help`.
pub fn help(invocation: Invocation) -> String {
    let (mut honoured, mut without_effect, mut refused) = (String::new(), String::new(), String::new());
    let mut last_reason = "";
    // envtest would take this name in the text as a sign that it has to pass the flag.
    for flag in Flag::all(invocation).filter(|flag| flag.name != "insecure-port") {
        let usage = format!("--{} {}", flag.name, flag.placeholder.unwrap_or_default());
        let usage = usage.trim_end();
        let (section, reason) = match flag.standing {
            Standing::Honoured { help, .. } => {
                let default = flag.default.map(|value| format!(" (default {value})")).unwrap_or_default();
                honoured += &format!("  {usage}{default}\n      {help}\n");
                continue;
            }
            Standing::WithoutEffect(reason) => (&mut without_effect, *reason),
            Standing::Refused(missing) => (&mut refused, *missing),
        };
        if std::mem::replace(&mut last_reason, reason) != reason {
            *section += &format!("  {reason}:\n");
        }
        let exception = flag.default.map(|value| format!(" (unless {value})")).unwrap_or_default();
        *section += &format!("      {usage}{exception}\n");
    }
    let server = "Runs wherry, a Kubernetes API server with an embedded store. It takes kube-apiserver's flags.";
    let (command, about) = match invocation {
        Invocation::Serve => ("wherry serve", server),
        Invocation::KubeApiserver => ("kube-apiserver", server),
        Invocation::PolicyServe => (
            "wherry policy serve",
            "Enforces Kyverno's policies in any cluster, as its webhook. It takes Kyverno's flags.",
        ),
    };
    format!(
        "{about}\n\n\
         Usage: {command} [FLAGS]\n\n\
         Flags:\n{honoured}  -h, --help\n      Print this text.\n  --version\n      Print the version.\n\n\
         Accepted with a warning, but without effect, because\n{without_effect}\n\
         Refused, because wherry does not support\n{}",
        refused.trim_end()
    )
}

/// The tables of `docs/flags.md`.
pub fn markdown() -> String {
    let mut page = String::new();
    for (area, rows) in AREAS {
        page += &format!("\n## {area}\n\n| Flag | Default | Standing | |\n|---|---|---|---|\n");
        for (row, entry) in rows.iter().flat_map(|row| row.flags.iter().map(move |entry| (row, entry))) {
            let flag = Flag::new(entry, &row.standing, Invocation::Serve);
            let (standing, text) = match row.standing {
                Standing::Honoured { help, .. } => ("honoured", help.replace('*', "\\*")),
                Standing::WithoutEffect(reason) => ("no effect", format!("Because {reason}.")),
                Standing::Refused(missing) => ("refused", format!("There is no support for {missing}.")),
            };
            let usage = format!("--{} {}", flag.name, flag.placeholder.unwrap_or_default());
            let default = flag.default.map(|value| format!("`{value}`")).unwrap_or_default();
            page += &format!("| `{}` | {default} | {standing} | {text} |\n", usage.trim_end());
        }
    }
    page
}
