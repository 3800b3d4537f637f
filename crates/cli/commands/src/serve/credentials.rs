//! The server's certificates and keys: those that flags name, and those that it makes in their place.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};
use tokio::sync::watch;
use wherry_transport::{Authority, Identity, KeyPairPem, ServerTls, generate_key, pem};

use super::files::{load, read_generated, write_private};
use super::kubeconfig;
use super::reload::Reloads;
use super::tls::{Authorities, TlsFiles};
use crate::options::Options;

const CLUSTER_NAMES: [&str; 4] =
    ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];

/// What the flags name, read before anything is written.
pub struct Supplied {
    tls: TlsFiles,
    signing_key: Option<PrivateKeyDer<'static>>,
    verifying_keys: Vec<SubjectPublicKeyInfoDer<'static>>,
}

pub struct ServiceAccountKeys {
    pub signing: PrivateKeyDer<'static>,
    pub verifying: Vec<SubjectPublicKeyInfoDer<'static>>,
}

pub struct Credentials {
    pub tls: ServerTls,
    pub authorities: watch::Receiver<Authorities>,
    pub service_account_keys: ServiceAccountKeys,
    /// The administrator's, if the server is its own authority.
    pub kubeconfig: Option<PathBuf>,
}

impl Supplied {
    pub fn read(options: &Options) -> Result<Supplied> {
        let Options { serving, access, service_accounts, .. } = options;
        let signing_key = service_accounts.signing_key_file.as_ref();
        let signing_key = signing_key.map(|path| load("service-account-signing-key-file", path, pem::private_key));
        let verifying_keys = service_accounts.key_files.iter();
        let verifying_keys = verifying_keys.map(|path| load("service-account-key-file", path, pem::public_keys));
        Ok(Supplied {
            tls: TlsFiles::read(serving, access)?,
            signing_key: signing_key.transpose()?,
            verifying_keys: verifying_keys.collect::<Result<Vec<_>>>()?.concat(),
        })
    }

    /// Makes and writes whatever was not supplied.
    pub fn complete(self, options: &Options, address: SocketAddr, reloads: &mut Reloads) -> Result<Credentials> {
        let Supplied { mut tls, signing_key, verifying_keys } = self;
        let (serving, folder) = (&options.serving, options.storage.folder());
        let (mut kubeconfig, mut own) = (None, String::new());
        let identity = match (tls.identity.take(), &serving.cert_dir) {
            (Some(identity), _) => identity,
            (None, Some(cert_dir)) => self_signed_identity(cert_dir, hosts(options))?,
            (None, None) => {
                let authority = own_authority(folder)?;
                own.clone_from(&authority.pem().certificate);
                kubeconfig = Some(kubeconfig::write(folder, &authority, address)?);
                // Issued at each start, so it always names the present addresses.
                let pair = authority.issue_server("wherry", hosts(options))?;
                Identity::from_pem(pair.certificate.as_bytes(), pair.key.as_bytes())?
            }
        };
        let (tls, authorities) = tls.serve(identity, own, options, reloads)?;
        Ok(Credentials {
            tls,
            authorities,
            service_account_keys: service_account_keys(folder, signing_key, verifying_keys)?,
            kubeconfig,
        })
    }
}

fn hosts(options: &Options) -> Vec<String> {
    let cluster = &options.cluster;
    let addresses = [options.serving.bind_address, cluster.advertise_address, cluster.api_service_address()];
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
