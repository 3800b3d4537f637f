use std::collections::HashMap;
use std::sync::Arc;

use crate::User;

/// The static tokens of `--token-auth-file`: CSV records of `token,user,uid[,"group,group"]`.
#[derive(Default)]
pub struct TokenFile(HashMap<Box<[u8]>, Arc<User>>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokenFileError {
    #[error("record {0} must have at least 3 columns (token, user name, user uid)")]
    TooFewColumns(usize),
    #[error("record {0} is not valid UTF-8")]
    NotText(usize),
    #[error("record {0} runs over several lines; a quote may be left open")]
    OpenQuote(usize),
}

impl TokenFile {
    pub fn parse(contents: &[u8]) -> Result<TokenFile, TokenFileError> {
        let mut users = HashMap::new();
        let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(contents);
        for (record, number) in reader.records().zip(1..) {
            let record = record.map_err(|_| TokenFileError::NotText(number))?;
            // The next lines' tokens would otherwise become group names, which are shown freely.
            if record.as_slice().contains('\n') {
                return Err(TokenFileError::OpenQuote(number));
            }
            let (Some(token), Some(name), Some(uid)) = (record.get(0), record.get(1), record.get(2)) else {
                return Err(TokenFileError::TooFewColumns(number));
            };
            let groups = record.get(3).into_iter().flat_map(|groups| groups.split(','));
            let user = Arc::new(User { uid: uid.into(), ..User::new(name, groups) }.authenticated());
            if token.is_empty() {
                tracing::warn!("record {number} of the token file has an empty token and is skipped");
            } else if users.insert(token.as_bytes().into(), user).is_some() {
                tracing::warn!("record {number} of the token file repeats a token and replaces the earlier record");
            }
        }
        Ok(TokenFile(users))
    }

    pub(crate) fn user(&self, token: &[u8]) -> Option<&Arc<User>> {
        self.0.get(token)
    }
}
