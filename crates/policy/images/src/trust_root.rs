//! Sigstore's `trusted_root.json`.

use std::ops::RangeInclusive;

use wherry_object::{Value, json, time};

use crate::key::PublicKey;
use crate::unbase64;

/// Something that is trusted between two times, in seconds.
#[derive(Clone, Debug)]
pub(crate) struct Dated<T> {
    pub item: T,
    pub validity: RangeInclusive<i64>,
}

impl<T> Dated<T> {
    pub fn forever(item: T) -> Dated<T> {
        Dated { item, validity: i64::MIN..=i64::MAX }
    }

    fn within(item: T, period: &Value) -> Result<Dated<T>, String> {
        let end = |field: &str, open| {
            period[field].as_str().map_or(Ok(open), |text| time::parse_rfc3339(text).map(|it| it.as_second()))
        };
        Ok(Dated { item, validity: end("start", i64::MIN)?..=end("end", i64::MAX)? })
    }
}

/// The default trusts nothing.
#[derive(Debug, Default)]
pub struct TrustRoot {
    pub(crate) authorities: Vec<Dated<Vec<u8>>>,
    pub(crate) signature_logs: Vec<Dated<PublicKey>>,
    pub(crate) certificate_logs: Vec<Dated<PublicKey>>,
}

impl TrustRoot {
    /// Keys of a type that cannot be used here are left out.
    pub fn parse(contents: &[u8]) -> Result<TrustRoot, String> {
        let document = json::parse(contents).map_err(|cause| cause.to_string())?;
        if !document["mediaType"].text().starts_with("application/vnd.dev.sigstore.trustedroot") {
            return Err("its mediaType is not that of a Sigstore trusted root".into());
        }
        let keys = |list: &str| -> Result<Vec<_>, String> {
            let usable = document[list].items().iter().map(|log| &log["publicKey"]).filter_map(|key| {
                Some(Dated::within(PublicKey::from_der(&unbase64(&key["rawBytes"]).ok()?).ok()?, &key["validFor"]))
            });
            usable.collect()
        };
        let mut authorities = Vec::new();
        for authority in document["certificateAuthorities"].items() {
            for certificate in authority["certChain"]["certificates"].items() {
                let der = unbase64(&certificate["rawBytes"]).map_err(|_| "a certificate is not in base64")?;
                authorities.push(Dated::within(der, &authority["validFor"])?);
            }
        }
        Ok(TrustRoot { authorities, signature_logs: keys("tlogs")?, certificate_logs: keys("ctlogs")? })
    }
}
