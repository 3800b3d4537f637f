//! Why a call to etcd failed. Only this file reads gRPC's codes and etcd's words.

use wherry_transport::grpc;

const INVALID_ARGUMENT: u32 = 3;
const NOT_FOUND: u32 = 5;
const ALREADY_EXISTS: u32 = 6;
const PERMISSION_DENIED: u32 = 7;
const RESOURCE_EXHAUSTED: u32 = 8;
const FAILED_PRECONDITION: u32 = 9;
const OUT_OF_RANGE: u32 = 11;
const UNAUTHENTICATED: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The request may or may not have taken effect.
    NoAnswer,
    /// The member is still catching up, and has done nothing with the request.
    Learner,
    /// The member cannot serve it now. Another one might.
    Unavailable,
    PermissionDenied,
    ResourceExhausted,
    Compacted,
    FutureRevision,
    /// kine's answer to a transaction that kube-apiserver would not send.
    Unsupported,
    /// Any other answer that every member would give.
    Refused,
}

#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

impl Failure {
    pub fn no_answer(message: String) -> Failure {
        Failure { cause: Cause::NoAnswer, message }
    }

    /// Whether no member would answer otherwise.
    pub fn is_final(&self) -> bool {
        !matches!(self.cause, Cause::NoAnswer | Cause::Learner | Cause::Unavailable)
    }

    /// Whether etcd does not have the revision that was asked for.
    pub fn is_out_of_range(&self) -> bool {
        matches!(self.cause, Cause::Compacted | Cause::FutureRevision)
    }
}

impl From<grpc::Failure> for Failure {
    fn from(grpc::Failure { code, message }: grpc::Failure) -> Failure {
        let cause = match code {
            None => Cause::NoAnswer,
            // The code for this differs among etcd's versions.
            Some(_) if message.contains("learner") => Cause::Learner,
            Some(PERMISSION_DENIED) => Cause::PermissionDenied,
            Some(RESOURCE_EXHAUSTED) => Cause::ResourceExhausted,
            Some(OUT_OF_RANGE) if message.contains("future revision") => Cause::FutureRevision,
            Some(OUT_OF_RANGE) => Cause::Compacted,
            Some(_) if message.contains("unsupported") => Cause::Unsupported,
            Some(INVALID_ARGUMENT | NOT_FOUND | ALREADY_EXISTS | FAILED_PRECONDITION | UNAUTHENTICATED) => {
                Cause::Refused
            }
            Some(_) => Cause::Unavailable,
        };
        Failure { cause, message }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_have_their_causes() {
        for (code, message, cause, is_final) in [
            (None, "connection refused", Cause::NoAnswer, false),
            (Some(14), "etcdserver: no leader", Cause::Unavailable, false),
            (Some(14), "etcdserver: rpc not supported for learner", Cause::Learner, false),
            (Some(9), "etcdserver: rpc not supported for learner", Cause::Learner, false),
            (Some(7), "etcdserver: permission denied", Cause::PermissionDenied, true),
            (Some(8), "etcdserver: mvcc: database space exceeded", Cause::ResourceExhausted, true),
            (Some(11), "etcdserver: mvcc: required revision has been compacted", Cause::Compacted, true),
            (Some(11), "etcdserver: mvcc: required revision is a future revision", Cause::FutureRevision, true),
            (Some(3), "etcdserver: request is too large", Cause::Refused, true),
        ] {
            let failure = Failure::from(grpc::Failure { code, message: message.into() });
            assert_eq!((failure.cause, failure.is_final()), (cause, is_final), "{message}");
        }
    }
}
