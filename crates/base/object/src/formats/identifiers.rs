//! Formats that are runs of digits or letters in a fixed shape.

pub(super) fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Groups of the given lengths, with at most one of `marks` between each two.
pub(super) fn is_grouped(text: &str, lengths: &[usize], marks: &[char], is_digit: fn(&u8) -> bool) -> bool {
    let rest = lengths.iter().enumerate().try_fold(text, |rest, (index, &length)| {
        let rest = rest.strip_prefix(marks).filter(|_| index > 0).unwrap_or(rest);
        rest.split_at_checked(length).filter(|(group, _)| group.as_bytes().iter().all(is_digit)).map(|(_, rest)| rest)
    });
    rest == Some("")
}

pub(super) fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let digit = |index| text.bytes().filter(|&byte| byte != b'-').nth(index);
    is_grouped(text, &[8, 4, 4, 4, 12], &['-'], u8::is_ascii_hexdigit)
        && version.is_none_or(|version| {
            digit(12) == Some(version)
                && (version == b'3' || digit(16).is_some_and(|variant| b"89abAB".contains(&variant)))
        })
}

/// Padded, and not empty.
pub(super) fn is_base64(text: &str) -> bool {
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text);
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
}

/// 6, 8 or 20 bytes, as `00:00:5e:..`, `00-00-5e-..` or `0000.5e00...`.
pub(super) fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(mark, width)| {
        text.split(mark).all(|group| is_hex(group, width)) && matches!(text.split(mark).count() * width / 2, 6 | 8 | 20)
    })
}

/// Letters and symbols of any script may stand in a label. A lone label has a dash in second place at most.
pub(super) fn is_hostname(text: &str) -> bool {
    let is_plain = |part: &str| {
        part.chars().all(|next| match next {
            '\0'..='\x7f' => next.is_ascii_alphanumeric() || "$+<=>^`|~".contains(next),
            _ => !next.is_whitespace() && !next.is_control() && !next.is_numeric(),
        })
    };
    if text.len() > 255 || !text.split('.').all(|label| (1..=63).contains(&label.len()) && !label.starts_with('-')) {
        return false;
    }
    match text.rsplit_once('.') {
        Some((labels, top)) => {
            labels.split('.').all(|label| !label.ends_with('-') && label.split('-').all(is_plain))
                && top.chars().count() >= 2
                && top.chars().all(char::is_alphabetic)
        }
        None => match text.split_once('-') {
            Some((first, rest)) => first.chars().count() == 1 && is_plain(first) && is_plain(rest),
            None => is_plain(text),
        },
    }
}

/// The digits' weighted sum, if there are exactly `length` of them. Only ISBN-10 ends in `X`, for ten.
fn isbn_sum(text: &str, length: u32, weight: fn(u32) -> u32) -> Option<u32> {
    let mut digits = text.chars().filter(|next| *next != '-' && !next.is_ascii_whitespace());
    let sum = (1..=length).try_fold(0, |sum, place| match digits.next()? {
        'X' if (place, length) == (10, 10) => Some(sum + 10 * weight(place)),
        digit => Some(sum + digit.to_digit(10)? * weight(place)),
    });
    sum.filter(|_| digits.next().is_none())
}

pub(super) fn is_isbn10(text: &str) -> bool {
    isbn_sum(text, 10, |place| place).is_some_and(|sum| sum % 11 == 0)
}

pub(super) fn is_isbn13(text: &str) -> bool {
    isbn_sum(text, 13, |place| if place % 2 == 0 { 3 } else { 1 }).is_some_and(|sum| sum % 10 == 0)
}

/// A known issuer's prefix and length, and Luhn's check digit. Anything but digits is ignored.
pub(super) fn is_credit_card(text: &str) -> bool {
    let digits = || text.chars().filter_map(|next| next.to_digit(10));
    let prefix = digits().take(4).fold(0, |number, digit| number * 10 + digit);
    let is_issued = matches!(
        (prefix, digits().count()),
        (4000..=4999, 13 | 16)
            | (3500..=3599 | 5100..=5599 | 6011 | 6500..=6599, 16)
            | (1800 | 2131 | 3400..=3499 | 3700..=3799, 15)
            | (3000..=3059 | 3600..=3699 | 3800..=3899, 14)
    );
    let weighted = digits().rev().zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    is_issued && weighted.map(|term| term / 10 + term % 10).sum::<u32>() % 10 == 0
}

pub(super) fn is_rgb_color(text: &str) -> bool {
    let is_channel = |part: &str| part == "0" || (!part.starts_with(['0', '+']) && part.parse::<u8>().is_ok());
    let channels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    channels.is_some_and(|list| list.split(',').count() == 3 && list.split(',').map(str::trim_ascii).all(is_channel))
}
