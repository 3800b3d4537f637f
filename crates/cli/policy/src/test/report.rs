//! Prints the rows of a test run.

use std::collections::BTreeMap;
use std::io::{self, Write};

use wherry_object::{Value, json, value, yaml};
use wherry_terminal::{markup, one_line};

use crate::table;

#[derive(Default)]
pub struct Row {
    pub policy: String,
    pub rule: String,
    pub resource: String,
    pub is_met: bool,
    /// Met, but nothing was evaluated.
    pub is_skipped: bool,
    pub reason: String,
    pub message: String,
    /// Of the expectation and of the rule, as `file:line`. Known for a row that is not met.
    pub place: String,
    pub rule_place: String,
}

pub struct Report<'a> {
    /// Empty for a table.
    pub format: &'a str,
    pub is_detailed: bool,
    pub allows_color: bool,
}

impl Row {
    fn verdict(&self) -> &'static str {
        match (self.is_met, self.is_skipped) {
            (true, false) => "Pass",
            (true, true) => "Skip",
            (false, _) => "Fail",
        }
    }

    fn cells(&self, index: usize) -> [String; 7] {
        let id = (index + 1).to_string();
        [&id, &self.policy, &self.rule, &self.resource, self.verdict(), &self.reason, &self.message].map(String::from)
    }
}

impl Report<'_> {
    pub fn print(&self, rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
        let headings = table::headings(self.is_detailed);
        let cells: Vec<[String; 7]> = rows.iter().enumerate().map(|(index, row)| row.cells(index)).collect();
        writeln!(out)?;
        match self.format {
            "json" => writeln!(
                out,
                "{}",
                String::from_utf8_lossy(&json::to_vec_indented(&json::to_vec(&self.records(rows)))).trim_end()
            )?,
            "yaml" => writeln!(out, "{}", yaml::to_string(&self.records(rows)))?,
            "junit" => self.junit(rows, out)?,
            "markdown" => {
                writeln!(out, "| {} |\n|{}", headings.join(" | "), "----|".repeat(headings.len()))?;
                for row in &cells {
                    let escaped: Vec<String> = row[..headings.len()].iter().map(|cell| markdown_text(cell)).collect();
                    writeln!(out, "| {} |", escaped.join(" | "))?;
                }
            }
            _ => table::print(out, headings, &cells, self.allows_color)?,
        }
        writeln!(out)
    }

    /// Goes to standard error if standard output is for a program.
    pub fn explain(&self, failures: &[Row], out: &mut dyn Write) -> io::Result<()> {
        let mut errors = io::stderr();
        let out: &mut dyn Write = if self.format.is_empty() { out } else { &mut errors };
        for Row { policy, rule, resource, reason, message, place, rule_place, .. } in failures {
            let name = if rule.is_empty() { policy.clone() } else { format!("{policy}/{rule}") };
            writeln!(out, "{}", one_line(&format!("{place}: {name} on {resource}: {reason}")))?;
            let details = [
                message.clone(),
                if rule_place.is_empty() { String::new() } else { format!("the rule is at {rule_place}") },
            ];
            details
                .iter()
                .filter(|it| !it.is_empty())
                .try_for_each(|detail| writeln!(out, "  {}", one_line(detail)))?;
        }
        Ok(())
    }

    fn records(&self, rows: &[Row]) -> Value {
        let record = |(index, row): (usize, &Row)| {
            let mut record = value!({
                "ID": index + 1, "POLICY": &row.policy, "REASON": &row.reason, "RESOURCE": &row.resource,
                "RESULT": row.verdict(), "RULE": &row.rule,
            });
            if self.is_detailed {
                record.set("Message", &row.message);
            }
            record
        };
        rows.iter().enumerate().map(record).collect()
    }

    fn junit(&self, rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
        let mut suites = BTreeMap::<&str, Vec<&Row>>::new();
        rows.iter().for_each(|row| suites.entry(&row.policy).or_default().push(row));
        let failures = rows.iter().filter(|row| !row.is_met).count();
        writeln!(
            out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites tests=\"{}\" failures=\"{failures}\">",
            rows.len()
        )?;
        for (policy, rows) in suites {
            let failures = rows.iter().filter(|row| !row.is_met).count();
            writeln!(
                out,
                " <testsuite name=\"{}\" tests=\"{}\" failures=\"{failures}\">",
                xml_text(policy),
                rows.len()
            )?;
            for row in rows {
                let [rule, resource, reason, place, message] =
                    [&row.rule, &row.resource, &row.reason, &row.place, &row.message].map(|it| xml_text(it));
                writeln!(out, "  <testcase classname=\"{rule}\" name=\"{resource}\">")?;
                match (row.is_met, self.is_detailed) {
                    (false, _) => writeln!(out, "   <failure message=\"{reason}\">{place}: {message}</failure>")?,
                    (true, true) => writeln!(out, "   <system-out>{reason}: {message}</system-out>")?,
                    (true, false) => writeln!(out, "   <system-out>{reason}</system-out>")?,
                }
                writeln!(out, "  </testcase>")?;
            }
            writeln!(out, " </testsuite>")?;
        }
        writeln!(out, "</testsuites>")
    }
}

fn xml_text(text: &str) -> String {
    markup(&one_line(text))
}

fn markdown_text(text: &str) -> String {
    let escaped = |character| ["\\|<>[]`*&".contains(character).then_some('\\'), Some(character)];
    one_line(text).chars().flat_map(escaped).flatten().collect()
}
