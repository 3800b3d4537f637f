//! Numbers that may be given as a percentage.

use wherry_views::IntOrText;

pub(crate) fn rounded_down(share: IntOrText<'_>, total: i64) -> i64 {
    hundredths(share, total) / 100
}

pub(crate) fn rounded_up(share: IntOrText<'_>, total: i64) -> i64 {
    hundredths(share, total).saturating_add(99) / 100
}

fn hundredths(share: IntOrText<'_>, total: i64) -> i64 {
    match share.as_str() {
        Some(percent) => percent.trim_end_matches('%').parse::<i64>().unwrap_or(0).saturating_mul(total),
        None => share.as_int().unwrap_or(0).saturating_mul(100),
    }
}
