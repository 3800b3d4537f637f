//! Just enough of the syntax of image references to choose a pull policy.

/// Whether a well-formed image reference means the tag `latest`, by name or by naming neither tag nor digest.
pub(super) fn is_latest(image: &str) -> bool {
    let (named, digest) = image.split_once('@').map_or((image, None), |(named, digest)| (named, Some(digest)));
    let (name, tag) = match named.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
        _ => (named, None),
    };
    tag.map_or(digest.is_none(), |tag| tag == "latest") && is_repository(name) && digest.is_none_or(is_digest)
}

fn is_digest(digest: &str) -> bool {
    let is_hex =
        |text: &str, length| text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    match digest.split_once(':') {
        Some(("sha256", sum)) => is_hex(sum, 64),
        Some(("sha384", sum)) => is_hex(sum, 96),
        Some(("sha512", sum)) => is_hex(sum, 128),
        _ => false,
    }
}

fn is_repository(name: &str) -> bool {
    let is_host = |host: &str| {
        let host = host
            .rsplit_once(':')
            .filter(|(_, port)| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()))
            .map_or(host, |(host, _)| host);
        let is_label = |label: &str| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        host.split('.').all(is_label) || host.starts_with('[') && host.ends_with(']')
    };
    let is_component = |component: &str| {
        let is_letter = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
        let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
        component.starts_with(is_letter)
            && component.ends_with(is_letter)
            && component.split(is_letter).all(is_separator)
    };
    let path = name.split_once('/').filter(|(host, _)| is_host(host)).map_or(name, |(_, path)| path);
    let is_image_id = name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    // A name of one part stands for `library/name`.
    let longest = if name.contains('/') { 255 } else { 255 - "library/".len() };
    path.len() <= longest && path.split('/').all(is_component) && !is_image_id
}

#[cfg(test)]
mod tests {
    use super::is_latest;

    #[test]
    fn only_a_well_formed_reference_can_mean_latest() {
        let digest = format!("@sha256:{}", "a".repeat(64));
        for image in
            ["nginx", "nginx:latest", "localhost:5000/a/b_c", "Registry.example/a--b", &format!("a:latest{digest}")]
        {
            assert!(is_latest(image), "{image}");
        }
        for image in ["", "nginx:1", "Nginx", "a b", "a//b", "a..b", "a:latest@sha256:1", &format!("a{digest}")] {
            assert!(!is_latest(image), "{image}");
        }
    }
}
