//! The listener's certificates and authorities, as the files say at one moment.

use std::path::PathBuf;

use anyhow::Result;
use tokio::sync::watch;
use wherry_transport::{Identity, ServerTls, TlsOptions};

use super::certificates::{bundle, identity};
use super::reload::Reloads;
use crate::options::{Access, Options, Serving};

/// In PEM, and empty where there is none.
#[derive(Clone, Default, PartialEq)]
pub struct Authorities {
    pub clients: String,
    pub front_proxies: String,
}

pub struct TlsFiles {
    pub identity: Option<Identity>,
    named: Vec<(String, Identity)>,
    authorities: Authorities,
}

/// The serving certificate and its key, and the flags that name them.
fn main_pair(serving: &Serving) -> Option<([&'static str; 2], [PathBuf; 2])> {
    match (&serving.cert_file, &serving.key_file, &serving.cert_dir) {
        (Some(certificate), Some(key), _) => {
            Some((["tls-cert-file", "tls-private-key-file"], [certificate.clone(), key.clone()]))
        }
        (.., Some(dir)) => {
            let files = [dir.join("apiserver.crt"), dir.join("apiserver.key")];
            files.iter().any(|file| file.exists()).then_some((["cert-dir"; 2], files))
        }
        _ => None,
    }
}

impl TlsFiles {
    pub fn read(serving: &Serving, access: &Access) -> Result<TlsFiles> {
        let text = |flag, path: &Option<PathBuf>| -> Result<String> {
            Ok(String::from_utf8_lossy(&path.as_ref().map_or(Ok(Vec::new()), |path| bundle(flag, path))?).into())
        };
        // Names that are spelt out come before those that certificates have.
        let (mut spelt_out, mut implied) = (Vec::new(), Vec::new());
        for named in &serving.named_certificates {
            let identity = identity(["tls-sni-cert-key"; 2], &named.cert_file, &named.key_file)?;
            let (list, names) = if named.names.is_empty() {
                (&mut implied, identity.names())
            } else {
                (&mut spelt_out, named.names.clone())
            };
            list.extend(names.into_iter().map(|name| (name, identity.clone())));
        }
        Ok(TlsFiles {
            identity: main_pair(serving)
                .map(|(flags, [certificate, key])| identity(flags, &certificate, &key))
                .transpose()?,
            named: [spelt_out, implied].concat(),
            authorities: Authorities {
                clients: text("client-ca-file", &access.client_ca_file)?,
                front_proxies: text("requestheader-client-ca-file", &access.front_proxy_ca_file)?,
            },
        })
    }

    /// `own_authority` is the certificate of the one that the server has made, if any. Both results follow the files.
    pub fn serve(
        self,
        identity: Identity,
        own_authority: String,
        Options { serving, access, release, .. }: &Options,
        reloads: &mut Reloads,
    ) -> Result<(ServerTls, watch::Receiver<Authorities>)> {
        if release.is_at_least(wherry_release::Version::V1_35) && access.front_proxy.allowed_names.is_empty() {
            self.confirm_authorities_differ()?;
        }
        let (settings, authorities) = self.settings(serving, &own_authority)?;
        let (tls, (publisher, published)) = (ServerTls::new(identity.clone(), settings)?, watch::channel(authorities));
        let named =
            serving.named_certificates.iter().flat_map(|named| [named.cert_file.clone(), named.key_file.clone()]);
        let mut files = Vec::from_iter(main_pair(serving).into_iter().flat_map(|(_, pair)| pair).chain(named));
        files.extend([&access.client_ca_file, &access.front_proxy_ca_file].into_iter().flatten().cloned());
        let (handle, serving, access) = (tls.clone(), serving.clone(), access.clone());
        reloads.follow(&files, move || {
            let mut fresh = TlsFiles::read(&serving, &access)?;
            let identity = fresh.identity.take().unwrap_or_else(|| identity.clone());
            let (settings, authorities) = fresh.settings(&serving, &own_authority)?;
            handle.replace(identity, settings)?;
            publisher.send_replace(authorities);
            Ok(())
        });
        Ok((tls, published))
    }

    fn confirm_authorities_differ(&self) -> Result<()> {
        let Authorities { clients, front_proxies } = &self.authorities;
        let [clients, proxies] = [clients, front_proxies]
            .map(|text| wherry_transport::pem::certificates(text.as_bytes()).unwrap_or_default());
        anyhow::ensure!(
            !proxies.iter().any(|authority| clients.contains(authority)),
            "--requestheader-client-ca-file and --client-ca-file contain overlapping certificates, so any client could \
             name another user in its headers: set --requestheader-allowed-names"
        );
        Ok(())
    }

    fn settings(mut self, serving: &Serving, own_authority: &str) -> Result<(TlsOptions, Authorities)> {
        self.authorities.clients.insert_str(0, own_authority);
        let mut settings = TlsOptions {
            named: self.named,
            cipher_suites: serving.cipher_suites.clone(),
            curves: serving.curves.clone(),
            tls13_only: serving.tls13_only,
            http1_only: serving.http1_only,
            ..TlsOptions::default()
        };
        let Authorities { clients, front_proxies } = &self.authorities;
        for (trusted, pem) in
            [(&mut settings.client_authorities, clients), (&mut settings.proxy_authorities, front_proxies)]
        {
            if !pem.is_empty() {
                trusted.add_pem(pem.as_bytes())?;
            }
        }
        Ok((settings, self.authorities))
    }
}
