//! Random values from expressions such as `user[A-Z0-9]{8}`. They are mostly passwords.

use ring::rand::{SecureRandom as _, SystemRandom};

/// A range runs along these.
const LETTERS_AND_DIGITS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const SYMBOLS: &str = "~!@#$%^&*()-_+={}[]\\|<,>.?/\"';:`";
const MOST_EXPRESSION_BYTES: usize = 1024;

/// What is no class with a length stays as it is.
pub(super) fn generate(expression: &str) -> Result<String, String> {
    if expression.len() > MOST_EXPRESSION_BYTES {
        return Err(format!("the expression may not be more than {MOST_EXPRESSION_BYTES} bytes"));
    }
    let mut parts = expression.split('[');
    let mut value = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let Some((class, length, rest)) = class_and_length(part) else {
            value.extend(["[", part]);
            continue;
        };
        if !(1..=255).contains(&length) {
            return Err(format!("range must be within [1-255] characters ({length})"));
        }
        let alphabet = alphabet(class)?;
        for _ in 0..length {
            let mut bytes = [0; 8];
            SystemRandom::new().fill(&mut bytes).map_err(|_| "the system gives no random numbers")?;
            value.push(alphabet[usize::from_le_bytes(bytes) % alphabet.len()]);
        }
        value += rest;
    }
    Ok(value)
}

fn class_and_length(part: &str) -> Option<(&str, usize, &str)> {
    let (class, rest) = part.split_once("]{")?;
    let (length, rest) = rest.split_once('}')?;
    let is_class = !class.is_empty() && class.chars().all(|it| it.is_ascii_alphanumeric() || it == '-' || it == '\\');
    Some((class, length.parse().ok().filter(|_| is_class)?, rest))
}

/// Never empty.
fn alphabet(class: &str) -> Result<Vec<char>, String> {
    let mut characters = String::new();
    let mut rest = class.as_bytes();
    while !rest.is_empty() {
        let (more, after) = match rest {
            [b'\\', b'w', after @ ..] => (format!("{LETTERS_AND_DIGITS}_"), after),
            [b'\\', b'a', after @ ..] => (LETTERS_AND_DIGITS.into(), after),
            [b'\\', b'd', after @ ..] => ("0123456789".into(), after),
            [b'\\', b'A', after @ ..] => (SYMBOLS.into(), after),
            [first, b'-', last, after @ ..] => {
                let [first, last] = [first, last].map(|it| char::from(*it));
                let ends =
                    LETTERS_AND_DIGITS.find(first).zip(LETTERS_AND_DIGITS.find(last)).filter(|(from, to)| from <= to);
                let (from, to) = ends.ok_or_else(|| format!("invalid range specified: {first}-{last}"))?;
                (LETTERS_AND_DIGITS[from..=to].into(), after)
            }
            [single, after @ ..] if single.is_ascii_alphanumeric() => (char::from(*single).into(), after),
            _ => return Err(format!("malformed expression syntax: [{class}]")),
        };
        characters += &more;
        rest = after;
    }
    Ok(std::collections::BTreeSet::from_iter(characters.chars()).into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_gives_its_characters_and_the_rest_stays() {
        let value = generate(r"user[A-C\d]{200}[x]").unwrap();
        let random = value.strip_prefix("user").unwrap().strip_suffix("[x]").unwrap();
        assert!(random.len() == 200 && random.chars().all(|it| "ABC0123456789".contains(it)), "{value}");
        for faulty in ["[z-a]{1}", "[a-z]{0}", "[a-z]{256}", r"[\x]{1}", "[-]{1}"] {
            assert!(generate(faulty).is_err(), "{faulty}");
        }
    }
}
