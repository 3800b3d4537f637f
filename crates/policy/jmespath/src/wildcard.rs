//! Patterns in which `*` stands for any text and `?` for one character.

/// How many steps pass between two checkpoints.
const CHECK_EVERY: usize = 1 << 16;

pub fn is_pattern(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?'))
}

/// The most work that [`matches`] can take, to be spent from a budget first.
pub fn cost(pattern: &str, text: &str) -> usize {
    if pattern.len() > 32 && pattern.contains('*') { pattern.len().saturating_mul(text.len()) } else { 1 + text.len() }
}

/// It gives up, with false, once the request's budget is exhausted.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (wanted, found) = (pattern.as_bytes(), text.as_bytes());
    let next_character = |at: usize| text.ceil_char_boundary(at + 1);
    let (mut in_pattern, mut in_text) = (0, 0);
    let mut last_star = None;
    let mut wasted = 0;
    while in_text < found.len() {
        match wanted.get(in_pattern) {
            Some(b'*') if in_pattern + 1 == wanted.len() => return true,
            Some(b'*') => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_text));
            }
            Some(b'?') => (in_pattern, in_text) = (in_pattern + 1, next_character(in_text)),
            Some(&byte) if byte == found[in_text] => (in_pattern, in_text) = (in_pattern + 1, in_text + 1),
            _ => {
                let Some((after_star, swallowed)) = last_star else { return false };
                wasted += 1 + in_pattern - after_star;
                if wasted > CHECK_EVERY {
                    wasted = 0;
                    if wherry_budget::checkpoint().is_err() {
                        return false;
                    }
                }
                (in_pattern, in_text) = (after_star, next_character(swallowed));
                last_star = Some((in_pattern, in_text));
            }
        }
    }
    wanted[in_pattern..].iter().all(|&byte| byte == b'*')
}

pub fn any_matches(patterns: &[impl AsRef<str>], text: &str) -> bool {
    const FEW: usize = 16;
    let goes_on = || patterns.len() <= FEW || wherry_budget::checkpoint().is_ok();
    patterns.chunks(FEW).take_while(|_| goes_on()).flatten().any(|pattern| matches(pattern.as_ref(), text))
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn stars_and_question_marks() {
        for (pattern, text) in [("*", ""), ("a*c", "abbc"), ("?*", "é"), ("*a*b", "xaab"), ("a?c", "aéc"), ("", "")] {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("?*", ""), ("a*c", "abcd"), ("", "a"), ("a.c", "abc"), ("??", "é")] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }
}
