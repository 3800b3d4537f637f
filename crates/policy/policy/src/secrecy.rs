//! Keeps the values of Secrets out of events, reports and UpdateRequests, which more people may read, and which are
//! stored without the Secrets' encryption.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use wherry_object::{Str, Value};
use wherry_policy_engine::{Request, RuleResult};

const REDACTED: &str = "**REDACTED**";
const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// A shorter value is found in any sentence.
const SHORTEST: usize = 4;
/// A value is known by this much of its start, since a message may quote only a part.
const PREFIX_BYTES: usize = 24;

/// The Secrets that a rule has seen.
#[derive(Default)]
pub(crate) struct Seen(Mutex<foldhash::HashSet<Str>>);

impl Seen {
    pub fn of(request: &Request) -> Seen {
        let seen = Seen::default();
        seen.add_request(request);
        seen
    }

    pub fn add_request(&self, request: &Request) {
        self.add(&request.object);
        self.add(&request.old_object);
    }

    /// Takes an object, a list, or the entries of `Query::Objects`.
    pub fn add(&self, found: &Value) {
        for entry in found.items() {
            self.add(&entry["object"]);
        }
        if found.kind() == "SecretList" {
            for item in found["items"].items() {
                self.add(item);
            }
        }
        if found.kind() != "Secret" || found.api_version() != "v1" {
            return;
        }
        let mut values = self.0.lock();
        for encoded in found["data"].entries().values().map(Value::text) {
            let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
            let decoded = String::from_utf8_lossy(&decoded);
            // Messages quote a text with its line ends escaped.
            let forms = decoded.lines().chain([encoded]).map(str::trim).filter(|form| form.len() >= SHORTEST);
            values.extend(forms.map(|form| Str::from(clip(form, MAX_MESSAGE_BYTES))));
        }
    }

    /// Also cuts a long message short.
    pub fn conceal(&self, message: &str) -> String {
        let message = clip(message, MAX_MESSAGE_BYTES);
        let mut is_secret = vec![false; message.len()];
        for value in self.0.lock().iter() {
            for (start, _) in message.match_indices(clip(value, PREFIX_BYTES)) {
                if !is_secret[start] {
                    let common = message.bytes().skip(start).zip(value.bytes()).take_while(|(a, b)| a == b).count();
                    is_secret[start..start + common].fill(true);
                }
            }
        }
        let mut concealed = String::with_capacity(message.len());
        for (at, character) in message.char_indices() {
            if !is_secret[at] {
                concealed.push(character);
            } else if !concealed.ends_with(REDACTED) {
                concealed.push_str(REDACTED);
            }
        }
        concealed
    }
}

fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Makes results fit for events and reports.
pub(crate) fn conceal(results: &mut [RuleResult], request: &Request) {
    let is_secret = request.kind.kind == "Secret";
    let mut seen = None;
    for result in results.iter_mut().filter(|result| is_secret || result.message.len() > MAX_MESSAGE_BYTES) {
        result.message = seen.get_or_insert_with(|| Seen::of(request)).conceal(&result.message).into();
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn a_value_is_concealed_encoded_decoded_and_in_part() {
        let value = "correct horse battery stäple and more";
        let encoded = BASE64_STANDARD.encode(value);
        let seen = Seen::default();
        seen.add(&value!({"apiVersion": "v1", "kind": "Secret", "data": {"a": &encoded}}));
        let message = format!("{value:?} is not {encoded}, nor 'correct horse battery stäp...'");
        assert_eq!(seen.conceal(&message), "\"**REDACTED**\" is not **REDACTED**, nor '**REDACTED**...'");
    }
}
