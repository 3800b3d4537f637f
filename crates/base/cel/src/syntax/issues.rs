use std::fmt::{self, Display};

const MAX_REPORTED: usize = 100;
const MAX_SNIPPET_BYTES: usize = 16_384;

/// Messages with the byte offsets that they point at, as the passes gather them.
#[derive(Default)]
pub(crate) struct Faults {
    reported: Vec<(Option<usize>, String)>,
    omitted: usize,
}

impl Faults {
    pub fn report(&mut self, offset: impl Into<Option<usize>>, message: impl Display) {
        if self.reported.len() < MAX_REPORTED {
            self.reported.push((offset.into(), message.to_string()));
        } else {
            self.omitted += 1;
        }
    }

    pub fn into_result(self) -> Result<(), Faults> {
        if self.reported.is_empty() { Ok(()) } else { Err(self) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    /// Line and column, in characters from 1. `None` if it is about the whole expression.
    pub position: Option<(usize, usize)>,
    pub message: String,
}

/// What is wrong with an expression, in the order of the text. Displays each issue with its line and a caret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Issues {
    text: String,
    issues: Vec<Issue>,
    omitted: usize,
}

impl Issues {
    pub(crate) fn new(text: &str, mut faults: Faults) -> Issues {
        faults.reported.sort_by_key(|(offset, _)| *offset);
        let locate = |offset: usize| {
            let lines = || text[..offset].rsplit('\n');
            (lines().count(), lines().next().unwrap_or_default().chars().count() + 1)
        };
        let issues =
            faults.reported.into_iter().map(|(offset, message)| Issue { position: offset.map(locate), message });
        Issues { text: text.into(), issues: issues.collect(), omitted: faults.omitted }
    }

    pub fn as_slice(&self) -> &[Issue] {
        &self.issues
    }
}

impl Display for Issues {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Issue { position, message }) in self.issues.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { "\n" })?;
            let Some((line, column)) = *position else {
                write!(out, "ERROR: <input>:-1:0: {message}")?;
                continue;
            };
            write!(out, "ERROR: <input>:{line}:{}: {message}", if self.text.is_empty() { 0 } else { column })?;
            let snippet = self.text.split('\n').nth(line - 1).unwrap_or_default();
            if !self.text.is_empty() && snippet.len() <= MAX_SNIPPET_BYTES {
                let mut is_wide = snippet.chars().map(|character| !character.is_ascii());
                let dots: String =
                    is_wide.by_ref().take(column - 1).map(|wide| if wide { '．' } else { '.' }).collect();
                let caret = if is_wide.next() == Some(true) { '＾' } else { '^' };
                write!(out, "\n | {}\n | {dots}{caret}", snippet.replace('\t', " "))?;
            }
        }
        if self.omitted > 0 { write!(out, "\n{} more errors were truncated", self.omitted) } else { Ok(()) }
    }
}
