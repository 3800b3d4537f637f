use std::sync::Arc;

use wherry_auth::{Anonymous, Authenticator, Presented, TokenFile, TokenFileError, User};
use wherry_object::value;

async fn name_of(authenticator: &Authenticator, authorization: &[u8], peer: Option<User>) -> Result<String, u16> {
    let header = (!authorization.is_empty()).then(|| (http::header::AUTHORIZATION, authorization.try_into().unwrap()));
    let user = peer.map(Arc::new);
    let peer = Presented { user: user.as_ref(), proxy_name: None };
    let found = authenticator.authenticate(&header.into_iter().collect(), "/", peer).await;
    found.map(|found| found.user.name.to_string()).map_err(|_| 401)
}

#[tokio::test]
async fn a_failed_credential_is_not_anonymous() {
    let tokens = TokenFile::parse(b"secret,alice,1\n").unwrap();
    let authenticator =
        Authenticator { token_file: tokens, anonymous: Anonymous::Everywhere, ..Authenticator::default() };
    let certified = || User::from_certificate("bob", &[], "", "00");
    let cases: [(&[u8], _, _); 10] = [
        (b"", None, Ok("system:anonymous")),
        (b"Basic abc", None, Ok("system:anonymous")),
        (b"Bearer  secret", None, Ok("system:anonymous")),
        (b"bEaReR secret extra", None, Ok("alice")),
        (b"Bearer wrong", None, Err(401)),
        (b"Bearer \xff", None, Err(401)),
        (b"Bearer wrong", certified(), Ok("bob")),
        (b"Bearer secret", certified(), Ok("bob")),
        (b"", Some(User::unverified()), Err(401)),
        (b"Bearer secret", Some(User::unverified()), Ok("alice")),
    ];
    for (header, peer, expected) in cases {
        assert_eq!(name_of(&authenticator, header, peer).await, expected.map(String::from));
    }
    assert_eq!(name_of(&Authenticator::default(), b"", None).await, Err(401));
}

#[tokio::test]
async fn token_files_are_csv() {
    let tokens = TokenFile::parse(b"t,old,0\r\n\r\n,nobody,1\r\nt,alice,2,\"a,b\"\r\n").unwrap();
    let authenticator = Authenticator { token_file: tokens, ..Authenticator::default() };
    let expected = value!({"username": "alice", "uid": "2", "groups": ["a", "b", "system:authenticated"]});
    assert_eq!(authenticator.review_token("t", &[]).await.unwrap().user.to_value(), expected);
    assert!(authenticator.review_token("", &[]).await.is_err());
    assert_eq!(TokenFile::parse(b"t,a,1\nu,b\n").err(), Some(TokenFileError::TooFewColumns(2)));
    assert_eq!(TokenFile::parse(b"t,a,1,\"g\nu,b,2\n").err(), Some(TokenFileError::OpenQuote(1)));
}
