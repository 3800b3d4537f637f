use std::path::PathBuf;

use kube_client::client::AuthError;
use wherry_config::Problem;
use wherry_transport::CallError;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("none of the files in $KUBECONFIG exists")]
    NoFile,
    #[error("cannot read the kubeconfig {}: {problem}", .path.display())]
    Unreadable { path: PathBuf, problem: Problem },
    #[error("the kubeconfig has no current-context; name one with --context")]
    NoCurrentContext,
    #[error("the kubeconfig has no context {0:?}")]
    NoSuchContext(String),
    #[error("the kubeconfig cannot be used: {0}")]
    Unusable(Problem),
    #[error("there is no kubeconfig, and the pod's service account cannot be used: {0}")]
    InCluster(String),
}

impl From<Problem> for LoadError {
    fn from(problem: Problem) -> LoadError {
        LoadError::Unusable(problem)
    }
}

/// Why a request has no answer.
#[derive(Debug, thiserror::Error)]
pub enum SendError {
    /// A token file or an exec plugin gave none, so the server has seen no request.
    #[error("{0}")]
    Credentials(String),
    #[error(transparent)]
    Call(#[from] CallError),
}

/// kube-client's own text for these two quotes the plugin's answer.
pub(crate) fn without_secrets(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { cmd, out } => {
            let said = String::from_utf8_lossy(&out.stderr);
            format!("the plugin {cmd} failed ({}) {}", out.status, said.trim()).trim_end().to_owned()
        }
        AuthError::AuthExecParse(_) => "the plugin did not print an ExecCredential".to_owned(),
        other => other.to_string(),
    }
}
