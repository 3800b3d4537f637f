//! A certificate or signing request, with the field names of Go's `crypto/x509`.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wherry_object::net::Url;
use wherry_object::time::{self, Timestamp};
use wherry_object::{Value, value};
use x509_parser::der_parser::num_bigint::BigUint;
use x509_parser::der_parser::oid::Oid;
use x509_parser::prelude::*;
use x509_parser::public_key::PublicKey;

use super::number;

/// Reads the first block of `pem`.
pub fn decode_certificate(pem: &str) -> Result<Value, String> {
    let block =
        Pem::iter_from_buffer(pem.as_bytes()).next().and_then(Result::ok).ok_or("failed to decode PEM block")?;
    let malformed = |error| format!("x509: malformed certificate: {error}");
    let mut decoded = match block.label.as_str() {
        "CERTIFICATE" => certificate(&X509Certificate::from_der(&block.contents).map_err(malformed)?.1),
        "CERTIFICATE REQUEST" => request(&X509CertificationRequest::from_der(&block.contents).map_err(malformed)?.1),
        _ => Err("PEM block neither contains a CERTIFICATE or CERTIFICATE REQUEST".into()),
    }?;
    decoded.set("Raw", bytes(&block.contents));
    Ok(decoded)
}

fn bytes(bytes: &[u8]) -> Value {
    BASE64_STANDARD.encode(bytes).into()
}

/// Go writes an empty list as null.
fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Some(Value::from_iter(items)).filter(|list| !list.is_zero()).into()
}

fn arcs(oid: &Oid<'_>) -> Value {
    oid.iter().into_iter().flatten().map(|arc| arc as i64).collect()
}

fn name(name: &X509Name<'_>) -> Value {
    let text = |part: &AttributeTypeAndValue<'_>| Value::from(part.as_str().unwrap_or_default());
    let parts =
        |last_arc: u8| name.iter_attributes().filter(move |part| part.attr_type().as_bytes() == [85, 4, last_arc]);
    let all = |last_arc| list(parts(last_arc).map(text));
    let last = |last_arc| parts(last_arc).last().map_or(Value::literal(""), text);
    let names = name.iter_attributes().map(|part| value!({"Type": arcs(part.attr_type()), "Value": text(part)}));
    value!({
        "CommonName": last(3), "SerialNumber": last(5), "Country": all(6), "Locality": all(7), "Province": all(8),
        "StreetAddress": all(9), "Organization": all(10), "OrganizationalUnit": all(11), "PostalCode": all(17),
        "Names": list(names), "ExtraNames": null,
    })
}

fn signature_algorithm(algorithm: &AlgorithmIdentifier<'_>) -> i64 {
    match algorithm.algorithm.to_id_string().as_str() {
        "1.2.840.113549.1.1.4" => 2,
        "1.2.840.113549.1.1.5" => 3,
        "1.2.840.113549.1.1.11" => 4,
        "1.2.840.113549.1.1.12" => 5,
        "1.2.840.113549.1.1.13" => 6,
        "1.2.840.10045.4.3.2" => 10,
        "1.2.840.10045.4.3.3" => 11,
        "1.2.840.10045.4.3.4" => 12,
        "1.3.101.112" => 16,
        _ => 0,
    }
}

/// The fields that certificates and requests have in common.
fn shared(
    subject: &X509Name<'_>,
    key: &SubjectPublicKeyInfo<'_>,
    extensions: &[X509Extension<'_>],
) -> Result<Value, String> {
    let Ok(PublicKey::RSA(rsa)) = key.parsed() else { return Err("certificate should use rsa algorithm".into()) };
    if rsa.modulus.len() > 2049 {
        return Err("the RSA key is too large".into());
    }
    let alternatives = |pick: fn(&GeneralName<'_>) -> Option<Value>| {
        list(extensions.iter().flat_map(|extension| match extension.parsed_extension() {
            ParsedExtension::SubjectAlternativeName(names) => names.general_names.iter().filter_map(pick).collect(),
            _ => Vec::new(),
        }))
    };
    let raw = |e: &X509Extension<'_>| value!({"Critical": e.critical, "Id": arcs(&e.oid), "Value": bytes(e.value)});
    let public_key =
        value!({"N": BigUint::from_bytes_be(rsa.modulus).to_string(), "E": rsa.try_exponent().unwrap_or(0) as i64});
    Ok(value!({
        "Subject": name(subject), "RawSubject": bytes(subject.as_raw()),
        "PublicKey": public_key, "PublicKeyAlgorithm": 1, "RawSubjectPublicKeyInfo": bytes(key.raw),
        "Extensions": list(extensions.iter().map(raw)), "ExtraExtensions": null,
        "DNSNames": alternatives(|name| if let GeneralName::DNSName(text) = name { Some((*text).into()) } else { None }),
        "EmailAddresses": alternatives(|name| if let GeneralName::RFC822Name(text) = name { Some((*text).into()) } else { None }),
        "IPAddresses": alternatives(address),
        "URIs": alternatives(|name| {
            let url = Url::parse(location(name)?).ok()?;
            Some(value!({
                "Scheme": &*url.scheme, "Opaque": url.opaque, "Host": url.host, "Path": &*Url::decode(url.path),
                "RawQuery": url.query, "Fragment": url.fragment,
            }))
        }),
    }))
}

fn location<'a>(name: &GeneralName<'a>) -> Option<&'a str> {
    if let GeneralName::URI(text) = name { Some(text) } else { None }
}

fn address(name: &GeneralName<'_>) -> Option<Value> {
    let GeneralName::IPAddress(octets) = name else { return None };
    let address =
        <[u8; 4]>::try_from(*octets).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(*octets).map(IpAddr::from));
    Some(address.ok()?.to_string().into())
}

fn request(request: &X509CertificationRequest<'_>) -> Result<Value, String> {
    let info = &request.certification_request_info;
    let extensions = info.iter_attributes().find_map(|attribute| match attribute.parsed_attribute() {
        ParsedCriAttribute::ExtensionRequest(asked) => Some(&asked.extensions[..]),
        _ => None,
    });
    let mut fields = shared(&info.subject, &info.subject_pki, extensions.unwrap_or_default())?;
    fields.set("Version", i64::from(info.version.0));
    fields.set("RawTBSCertificateRequest", bytes(info.raw));
    fields.set("Signature", bytes(&request.signature_value.data));
    fields.set("SignatureAlgorithm", signature_algorithm(&request.signature_algorithm));
    Ok(fields)
}

fn certificate(certificate: &X509Certificate<'_>) -> Result<Value, String> {
    let moment = |at: ASN1Time| time::format_seconds(Timestamp::from_second(at.timestamp()).unwrap_or(Timestamp::MAX));
    let mut fields = value!({
        "Version": i64::from(certificate.version().0) + 1,
        "SerialNumber": number(certificate.raw_serial().iter().take(64).fold(0.0, |sum, byte| sum * 256.0 + f64::from(*byte))),
        "Issuer": name(certificate.issuer()), "RawIssuer": bytes(certificate.issuer().as_raw()),
        "NotBefore": moment(certificate.validity().not_before), "NotAfter": moment(certificate.validity().not_after),
        "RawTBSCertificate": bytes(certificate.tbs_certificate.as_ref()),
        "Signature": bytes(&certificate.signature_value.data),
        "SignatureAlgorithm": signature_algorithm(&certificate.signature_algorithm),
        "BasicConstraintsValid": false, "IsCA": false, "MaxPathLen": 0, "MaxPathLenZero": false,
        "KeyUsage": 0, "ExtKeyUsage": null, "SubjectKeyId": null, "AuthorityKeyId": null,
        "OCSPServer": null, "IssuingCertificateURL": null, "CRLDistributionPoints": null, "PolicyIdentifiers": null,
    });
    for (key, value) in shared(certificate.subject(), certificate.public_key(), certificate.extensions())?.entries() {
        fields.set(key.clone(), value);
    }
    certificate.extensions().iter().for_each(|extension| add_extension(&mut fields, extension.parsed_extension()));
    Ok(fields)
}

fn add_extension(fields: &mut Value, extension: &ParsedExtension<'_>) {
    match extension {
        ParsedExtension::BasicConstraints(constraints) => {
            fields.set("BasicConstraintsValid", true);
            fields.set("IsCA", constraints.ca);
            fields.set("MaxPathLen", constraints.path_len_constraint.map_or(-1, i64::from));
            fields.set("MaxPathLenZero", constraints.path_len_constraint == Some(0));
        }
        ParsedExtension::KeyUsage(usage) => fields.set("KeyUsage", i64::from(usage.flags)),
        ParsedExtension::ExtendedKeyUsage(usage) => {
            let ExtendedKeyUsage { any, server_auth, client_auth, code_signing, email_protection, .. } = *usage;
            let flags = [any, server_auth, client_auth, code_signing, email_protection];
            let numbered = (0..).zip(flags).chain([(8, usage.time_stamping), (9, usage.ocsp_signing)]);
            fields.set("ExtKeyUsage", list(numbered.filter(|(_, is_set)| *is_set).map(|(code, _)| Value::Int(code))));
        }
        ParsedExtension::SubjectKeyIdentifier(id) => fields.set("SubjectKeyId", bytes(id.0)),
        ParsedExtension::AuthorityKeyIdentifier(authority) => {
            fields.set("AuthorityKeyId", authority.key_identifier.as_ref().map(|id| bytes(id.0)));
        }
        ParsedExtension::CertificatePolicies(policies) => {
            fields.set("PolicyIdentifiers", list(policies.iter().map(|policy| arcs(&policy.policy_id))));
        }
        ParsedExtension::AuthorityInfoAccess(access) => {
            for (key, method) in [("OCSPServer", 1), ("IssuingCertificateURL", 2)] {
                let places = access.iter().filter(|entry| entry.access_method.as_bytes().last() == Some(&method));
                fields.set(key, list(places.filter_map(|entry| location(&entry.access_location)).map(Value::from)));
            }
        }
        ParsedExtension::CRLDistributionPoints(points) => {
            let names = points.iter().flat_map(|point| match &point.distribution_point {
                Some(DistributionPointName::FullName(names)) => &names[..],
                _ => &[],
            });
            fields.set("CRLDistributionPoints", list(names.filter_map(location).map(Value::from)));
        }
        _ => {}
    }
}
