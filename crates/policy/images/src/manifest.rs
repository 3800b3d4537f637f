//! YAML manifests that carry their own signed copy in annotations.

use std::io::Read;

use wherry_object::{Value, value, yaml};

use crate::attestor::Attestor;
use crate::check::ManifestCheck;
use crate::evidence::{Content, Evidence};
use crate::{Checked, no_match, unbase64};

const MAX_BYTES: u64 = 4 << 20;
const GZIP: &[u8] = &[0x1f, 0x8b];
const BLOCK: usize = 512;

pub fn verify(check: &ManifestCheck<'_>, attestor: &Attestor<'_>) -> Checked<Value> {
    let message = unpack(check.message)?;
    let mut failures = Vec::new();
    for signed in &check.signatures {
        let certificate = String::from_utf8(unpack(signed.certificate).unwrap_or_default()).unwrap_or_default();
        let promise = unpack(signed.bundle).unwrap_or_default();
        let evidence = Evidence::new(Content::Message(message.clone()), signed.signature, &certificate, &promise);
        match evidence.and_then(|evidence| attestor.verify(&evidence)) {
            Ok(()) => return Ok(value!({"documents": documents(&message)?})),
            Err(failure) => failures.push(failure),
        }
    }
    Err(no_match("signatures", failures))
}

fn unpack(annotation: &Value) -> Checked<Vec<u8>> {
    gunzip(&unbase64(annotation)?)
}

fn gunzip(packed: &[u8]) -> Checked<Vec<u8>> {
    let mut bytes = Vec::new();
    match flate2::read::GzDecoder::new(packed).take(MAX_BYTES).read_to_end(&mut bytes) {
        Ok(length) if (length as u64) < MAX_BYTES => Ok(bytes),
        _ => Err("the signed message is no gzip stream of under 4 MiB".into()),
    }
}

/// The message is YAML, or a compressed tar archive of YAML files.
fn documents(message: &[u8]) -> Checked<Vec<Value>> {
    let archive = message.starts_with(GZIP).then(|| gunzip(message)).transpose()?;
    let files = archive.as_deref().map_or_else(|| vec![message], files_in);
    Ok(files
        .into_iter()
        .flat_map(|file| yaml::parse_all(file).unwrap_or_default())
        .map(|parsed| parsed.value)
        .collect())
}

fn files_in(mut archive: &[u8]) -> Vec<&[u8]> {
    let size_in = |header: &[u8]| {
        usize::from_str_radix(str::from_utf8(&header[124..136]).ok()?.trim_matches(['\0', ' ']), 8).ok()
    };
    let mut files = Vec::new();
    while let Some((header, rest)) = archive.split_at_checked(BLOCK)
        && let Some(file) = size_in(header).and_then(|size| rest.get(..size))
    {
        if matches!(header[156], 0 | b'0') {
            files.push(file);
        }
        archive = rest.get(file.len().next_multiple_of(BLOCK)..).unwrap_or_default();
    }
    files
}
