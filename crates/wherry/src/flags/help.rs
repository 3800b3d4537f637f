use super::tables::Standing;
use super::{Flag, Invocation};

/// The text of `--help`.
pub fn help(invocation: Invocation) -> String {
    let (mut honoured, mut without_effect, mut refused) = (String::new(), String::new(), String::new());
    let mut last_reason = "";
    for flag in Flag::all(invocation) {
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
    let command = match invocation {
        Invocation::Serve => "wherry serve",
        Invocation::KubeApiserver => "kube-apiserver",
    };
    format!(
        "Runs wherry, a Kubernetes API server with an embedded store. It takes kube-apiserver's flags.\n\n\
         Usage: {command} [FLAGS]\n\n\
         Flags:\n{honoured}  -h, --help\n      Print this text.\n  --version\n      Print the version.\n\n\
         Accepted with a warning, but without effect, because\n{without_effect}\n\
         Refused, because wherry does not yet support\n{}",
        refused.trim_end()
    )
}
