//! The server's certificates and keys: those that flags name, and those that it makes in their place.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};
use wherry_auth::{Authenticator, TokenFile};
use wherry_transport::{Authority, Identity, KeyPairPem, ServerTls, TlsOptions, TrustedAuthorities, generate_key, pem};

use super::files::{load, read_generated, write_private};
use super::kubeconfig;
use crate::options::Options;

const CLUSTER_NAMES: [&str; 4] =
    ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];

/// What the flags name, read before anything is written.
pub struct Supplied {
    identity: Option<Identity>,
    client_authorities: TrustedAuthorities,
    token_file: TokenFile,
    signing_key: Option<PrivateKeyDer<'static>>,
    verifying_keys: Vec<SubjectPublicKeyInfoDer<'static>>,
}

pub struct ServiceAccountKeys {
    pub signing: PrivateKeyDer<'static>,
    pub verifying: Vec<SubjectPublicKeyInfoDer<'static>>,
}

pub struct Credentials {
    pub tls: ServerTls,
    pub authenticator: Authenticator,
    pub service_account_keys: ServiceAccountKeys,
    /// The administrator's, if the server is its own authority.
    pub kubeconfig: Option<PathBuf>,
}

impl Supplied {
    pub fn read(options: &Options) -> Result<Supplied> {
        let Options { serving, access, service_accounts, .. } = options;
        let in_cert_dir = serving.cert_dir.as_ref().map(|dir| [dir.join("apiserver.crt"), dir.join("apiserver.key")]);
        let identity = match (&serving.cert_file, &serving.key_file, in_cert_dir) {
            (Some(certificate), Some(key), _) => {
                Some(identity(["tls-cert-file", "tls-private-key-file"], certificate, key)?)
            }
            (.., Some([certificate, key])) if certificate.exists() || key.exists() => {
                Some(identity(["cert-dir"; 2], &certificate, &key)?)
            }
            _ => None,
        };
        let mut client_authorities = TrustedAuthorities::default();
        if let Some(path) = &access.client_ca_file {
            load("client-ca-file", path, |bundle| client_authorities.add_pem(bundle))?;
        }
        let token_file = access.token_file.iter().map(|path| load("token-auth-file", path, TokenFile::parse)).next();
        let signing_key = service_accounts.signing_key_file.as_ref();
        let signing_key = signing_key.map(|path| load("service-account-signing-key-file", path, pem::private_key));
        let verifying_keys = service_accounts.key_files.iter();
        let verifying_keys = verifying_keys.map(|path| load("service-account-key-file", path, pem::public_keys));
        Ok(Supplied {
            identity,
            client_authorities,
            token_file: token_file.transpose()?.unwrap_or_default(),
            signing_key: signing_key.transpose()?,
            verifying_keys: verifying_keys.collect::<Result<Vec<_>>>()?.concat(),
        })
    }

    /// Makes and writes whatever was not supplied.
    pub fn complete(self, options: &Options, address: SocketAddr) -> Result<Credentials> {
        let Supplied { identity, mut client_authorities, token_file, signing_key, verifying_keys } = self;
        let (serving, folder) = (&options.serving, options.storage.folder());
        let mut kubeconfig = None;
        let identity = match (identity, &serving.cert_dir) {
            (Some(identity), _) => identity,
            (None, Some(cert_dir)) => self_signed_identity(cert_dir, hosts(options))?,
            (None, None) => {
                let authority = own_authority(folder)?;
                client_authorities.add_pem(authority.pem().certificate.as_bytes())?;
                kubeconfig = Some(kubeconfig::write(folder, &authority, address)?);
                // Issued at each start, so it always names the present addresses.
                let pair = authority.issue_server("wherry", hosts(options))?;
                Identity::from_pem(pair.certificate.as_bytes(), pair.key.as_bytes())?
            }
        };
        let tls = TlsOptions { client_authorities, tls13_only: serving.tls13_only, http1_only: serving.http1_only };
        Ok(Credentials {
            tls: ServerTls::new(identity, tls)?,
            authenticator: Authenticator::default()
                .with_token_file(token_file)
                .with_anonymous(options.access.anonymous),
            service_account_keys: service_account_keys(folder, signing_key, verifying_keys)?,
            kubeconfig,
        })
    }
}

fn identity([certificate_flag, key_flag]: [&str; 2], certificate: &Path, key: &Path) -> Result<Identity> {
    let chain = load(certificate_flag, certificate, |chain| pem::certificates(chain).map(|_| chain.to_vec()))?;
    load(key_flag, key, |key| Identity::from_pem(&chain, key))
}

fn hosts(options: &Options) -> Vec<String> {
    let cluster = &options.cluster;
    let addresses = [Some(options.serving.bind_address), cluster.advertise_address, cluster.api_service_address()];
    let addresses = addresses.into_iter().flatten().filter(|address| !address.is_unspecified());
    let names = ["localhost", "127.0.0.1", "::1"].into_iter().chain(CLUSTER_NAMES).map(String::from);
    let mut hosts: Vec<_> = names.chain(addresses.map(|address| address.to_string())).collect();
    hosts.sort();
    hosts.dedup();
    hosts
}

/// As kube-apiserver does it: the file holds an authority that has signed nothing else, for clients to trust.
fn self_signed_identity(cert_dir: &Path, hosts: Vec<String>) -> Result<Identity> {
    let authority = Authority::generate("wherry-serving-ca")?;
    let KeyPairPem { certificate, key } = authority.issue_server("wherry", hosts)?;
    let chain = certificate + &authority.pem().certificate;
    write_private(cert_dir, "apiserver.key", &key)?;
    write_private(cert_dir, "apiserver.crt", &chain)?;
    Ok(Identity::from_pem(chain.as_bytes(), key.as_bytes())?)
}

fn own_authority(folder: &Path) -> Result<Authority> {
    let loaded = match (read_generated(&folder.join("ca.crt"))?, read_generated(&folder.join("ca.key"))?) {
        (Some(certificate), Some(key)) => Authority::from_pem(KeyPairPem { certificate, key }).map_err(Into::into),
        (Some(_), None) => Err(anyhow!("the key is missing")),
        // The certificate is written last, so without it nobody can have come to trust the key.
        (None, _) => {
            let authority = Authority::generate("wherry-ca")?;
            write_private(folder, "ca.key", &authority.pem().key)?;
            write_private(folder, "ca.crt", &authority.pem().certificate)?;
            Ok(authority)
        }
    };
    loaded
        .with_context(|| format!("cannot use ca.crt and ca.key in {} (remove both to get new ones)", folder.display()))
}

fn service_account_keys(
    folder: &Path,
    signing: Option<PrivateKeyDer<'static>>,
    mut verifying: Vec<SubjectPublicKeyInfoDer<'static>>,
) -> Result<ServiceAccountKeys> {
    if let Some(signing) = signing {
        return Ok(ServiceAccountKeys { signing, verifying });
    }
    let path = folder.join("service-account.key");
    let key = match read_generated(&path)? {
        Some(key) => key,
        None => {
            let key = generate_key()?;
            write_private(folder, "service-account.key", &key)?;
            key
        }
    };
    let unusable = || format!("cannot use {}", path.display());
    verifying.extend(pem::public_keys(key.as_bytes()).with_context(unusable)?);
    Ok(ServiceAccountKeys { signing: pem::private_key(key.as_bytes()).with_context(unusable)?, verifying })
}
