use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use encoding_rs::UTF_8;
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::{YamlError, scalar};
use crate::gofmt::{self, Quoted};
use crate::json::{self, MAX_DEPTH, Parsed};
use crate::{Map, Str, Value, format_str};

/// What aliases and merges may add to one input, counting each node as [`NODE_WEIGHT`] plus its text.
const MAX_EXPANSION: usize = 8 << 20;
const NODE_WEIGHT: usize = 24;
const MAX_DUPLICATES_NOTED: usize = 100;

/// Reads the first document, or null if there is none.
///
/// Its `duplicates` are lines for [`strict_message`], such as `line 3: key "a" already set in map`.
pub fn parse(input: &[u8]) -> Result<Parsed, YamlError> {
    let first = read_documents(input, 1)?.pop();
    Ok(first.unwrap_or(Parsed { value: Value::Null, duplicates: Vec::new() }))
}

/// Reads every document. Empty ones are null.
pub fn parse_all(input: &[u8]) -> Result<Vec<Parsed>, YamlError> {
    read_documents(input, usize::MAX)
}

/// How strict decoding words the `duplicates` of a document that [`parse`] read.
pub fn strict_message(duplicates: &[String]) -> String {
    format!("yaml: unmarshal errors:\n  {}", duplicates.join("\n  "))
}

fn read_documents(input: &[u8], limit: usize) -> Result<Vec<Parsed>, YamlError> {
    if let Some(document) = read_as_json(input) {
        return Ok(vec![document]);
    }
    let text = decode(input)?;
    let options = granit_parser::options! {
        block_scalar_eof_without_line_feed: true,
        emit_unresolved_aliases: true,
        flow_nesting_limit: MAX_DEPTH + 1,
        block_nesting_limit: MAX_DEPTH + 1,
    };
    let mut builder = Builder::default();
    let mut documents = Vec::new();
    for event in Parser::new_from_str_with_options(&text, options) {
        let (event, span) = event.map_err(|error| syntax_error(&error))?;
        if let Some(value) = builder.accept(event, span.start.line())? {
            documents.push(Parsed { value, duplicates: std::mem::take(&mut builder.duplicates) });
            if documents.len() == limit {
                break;
            }
        }
    }
    Ok(documents)
}

/// Declines the rare JSON that reads differently as YAML.
fn read_as_json(input: &[u8]) -> Option<Parsed> {
    fn has_whole_float(value: &Value) -> bool {
        match value {
            Value::Float(number) => as_whole(*number).is_some(),
            Value::List(items) => items.iter().any(has_whole_float),
            Value::Map(map) => map.values().any(has_whole_float),
            _ => false,
        }
    }
    input.trim_ascii_start().first().filter(|first| matches!(first, b'{' | b'['))?;
    json::parse_noting_duplicates(input).ok().filter(|read| read.duplicates.is_empty() && !has_whole_float(&read.value))
}

/// JSON writes a whole float without a point, so it comes back as an integer.
fn as_whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < i64::MAX as f64).then_some(number as i64)
}

fn decode(input: &[u8]) -> Result<Cow<'_, str>, YamlError> {
    let (text, encoding, is_malformed) = UTF_8.decode(input);
    if is_malformed {
        let problem = if encoding == UTF_8 { "invalid leading UTF-8 octet" } else { "incomplete UTF-16 character" };
        return Err(YamlError::new(problem));
    }
    if text.contains(|character: char| character.is_control() && !matches!(character, '\t' | '\n' | '\r' | '\u{85}')) {
        return Err(YamlError::new("control characters are not allowed"));
    }
    Ok(text)
}

/// Words the common mistakes as libyaml does. It counts lines from 0 for faults of structure, and omits the first.
fn syntax_error(error: &ScanError) -> YamlError {
    use ErrorKind::*;
    let (problem, is_structural): (Cow<'_, str>, _) = match error.kind() {
        ExpectedBlockMappingKey => ("did not find expected key".into(), true),
        ExpectedBlockSequenceEntry => ("did not find expected '-' indicator".into(), true),
        ExpectedNodeContent => ("did not find expected node content".into(), true),
        ExpectedFlowMappingSeparator | UnexpectedEofFlowMapping => ("did not find expected ',' or '}'".into(), true),
        ExpectedFlowSequenceSeparator | UnexpectedEofFlowSequence => ("did not find expected ',' or ']'".into(), true),
        SimpleKeyExpected | InvalidSimpleKey => ("could not find expected ':'".into(), false),
        MappingValueNotAllowed | InvalidColonPlacement => {
            ("mapping values are not allowed in this context".into(), false)
        }
        UnexpectedCharacter { .. } | TabNotAllowed | TabInBlockIndentation => {
            ("found character that cannot start any token".into(), false)
        }
        _ => {
            let own = error.info();
            let problem = own.split_once(", ").filter(|(context, _)| context.starts_with("while "));
            (problem.map_or(&*own, |(_, problem)| problem).to_owned().into(), false)
        }
    };
    match error.marker().line() {
        0 | 1 => YamlError::new(problem),
        line => YamlError::AtLine { line: line - usize::from(is_structural), problem: problem.into() },
    }
}

#[derive(Clone)]
struct Node {
    value: Value,
    /// Its size once all aliases in it are written out.
    weight: usize,
    depth: usize,
    line: usize,
    is_merge_key: bool,
}

enum Members {
    Items(Vec<Value>),
    Entries { entries: Vec<(Str, Value)>, lines: Vec<usize>, key: Option<Node> },
}

/// A list or map whose end has not come yet.
struct Open {
    members: Members,
    node: Node,
    anchor: usize,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    expansion: usize,
    duplicates: Vec<String>,
}

impl Builder {
    /// Returns a document's value with the event that completes it.
    fn accept(&mut self, event: Event<'_>, line: usize) -> Result<Option<Value>, YamlError> {
        let blank = Node { value: Value::Null, weight: NODE_WEIGHT, depth: 0, line, is_merge_key: false };
        let (node, anchor) = match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let value = scalar_value(&text, style, tag.as_deref())?;
                let is_merge_key = text == "<<" && matches!(style, ScalarStyle::Plain { .. });
                (Node { value, weight: NODE_WEIGHT + text.len(), is_merge_key, ..blank }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let node =
                    self.anchors.get(&anchor_id).ok_or_else(|| YamlError::new("anchor value contains itself"))?;
                let node = Node { line, ..node.clone() };
                charge(&mut self.expansion, node.weight)?;
                (node, 0)
            }
            Event::UnresolvedAlias { name, .. } => {
                return Err(YamlError::UnknownAnchor(name.to_string()));
            }
            Event::SequenceStart { anchor_id, .. } => return self.begin(Members::Items(Vec::new()), blank, anchor_id),
            Event::MappingStart { anchor_id, .. } => {
                let members = Members::Entries { entries: Vec::new(), lines: Vec::new(), key: None };
                return self.begin(members, blank, anchor_id);
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { members, node, anchor }) = self.open.pop() else { return Ok(None) };
                (Node { value: self.finish(members), depth: node.depth + 1, ..node }, anchor)
            }
            _ => return Ok(None),
        };
        self.check_depth(node.depth)?;
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        self.attach(node)
    }

    fn check_depth(&self, below: usize) -> Result<(), YamlError> {
        if self.open.len() + below > MAX_DEPTH {
            return Err(YamlError::new(format_args!("exceeded max depth of {MAX_DEPTH}")));
        }
        Ok(())
    }

    fn begin(&mut self, members: Members, node: Node, anchor: usize) -> Result<Option<Value>, YamlError> {
        self.open.push(Open { members, node, anchor });
        self.check_depth(0).map(|()| None)
    }

    fn attach(&mut self, node: Node) -> Result<Option<Value>, YamlError> {
        let Some(parent) = self.open.last_mut() else { return json_value(node.value).map(Some) };
        parent.node.weight += node.weight;
        parent.node.depth = parent.node.depth.max(node.depth);
        match &mut parent.members {
            Members::Items(items) => items.push(json_value(node.value)?),
            Members::Entries { entries, lines, key: pending } => {
                match pending.take() {
                    None => *pending = Some(node.clone()),
                    Some(key) if key.is_merge_key => {
                        // Later entries win, so the first map of a list goes last.
                        for source in node.value.as_list().unwrap_or(std::slice::from_ref(&node.value)).iter().rev() {
                            let problem = "map merge requires map or sequence of maps as the value";
                            let source = source.as_map().ok_or_else(|| YamlError::new(problem))?;
                            charge(&mut self.expansion, source.len() * NODE_WEIGHT)?;
                            entries.extend_from_slice(source.as_slice());
                        }
                    }
                    Some(key) => entries.push((json_key(key.value)?, json_value(node.value)?)),
                }
                lines.resize(entries.len(), node.line);
            }
        }
        Ok(None)
    }

    fn finish(&mut self, members: Members) -> Value {
        let (entries, lines) = match members {
            Members::Items(items) => return Value::List(items.into()),
            Members::Entries { entries, lines, .. } => (entries, lines),
        };
        let map: Map = entries.iter().cloned().collect();
        if map.len() < entries.len() {
            let mut seen = HashSet::new();
            let repeats = entries.iter().zip(lines).filter(|((key, _), _)| !seen.insert(key));
            let notes = repeats.map(|((key, _), line)| {
                format!("line {line}: key {} already set in map", Quoted(&key[..key.floor_char_boundary(1024)]))
            });
            self.duplicates.extend(notes.take(MAX_DUPLICATES_NOTED - self.duplicates.len()));
        }
        Value::Map(map)
    }
}

fn charge(expansion: &mut usize, weight: usize) -> Result<(), YamlError> {
    *expansion += weight;
    if *expansion > MAX_EXPANSION { Err(YamlError::new("document contains excessive aliasing")) } else { Ok(()) }
}

fn scalar_value(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, YamlError> {
    match tag {
        Some(tag) => scalar::resolve_tagged(text, &tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default()),
        None if matches!(style, ScalarStyle::Plain { .. }) => Ok(scalar::resolve(text).unwrap_or_else(|| text.into())),
        None => Ok(text.into()),
    }
}

fn json_value(value: Value) -> Result<Value, YamlError> {
    match value {
        Value::Float(number) if !number.is_finite() => Err(YamlError::NotFinite(gofmt::float(number).to_string())),
        Value::Float(number) => Ok(as_whole(number).map_or(value, Value::Int)),
        _ => Ok(value),
    }
}

fn json_key(key: Value) -> Result<Str, YamlError> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Int(_) => Ok(format_str!("{key}")),
        Value::Float(number) => Ok(match gofmt::float(number).as_str() {
            "+Inf" => ".inf".into(),
            "-Inf" => "-.inf".into(),
            "NaN" => ".nan".into(),
            finite => finite.into(),
        }),
        Value::Null => Err(YamlError::NullKey),
        Value::List(_) | Value::Map(_) => Err(YamlError::InvalidKey(key.to_string())),
    }
}
