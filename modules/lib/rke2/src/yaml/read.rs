//! Builds documents from parser events, within limits on depth and on what aliases may copy.

use std::collections::BTreeMap;

use base64::Engine;
use finding::{Fault, Finding};
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput, StructureStyle, Tag};

use super::{Meaning, Node, Scalar, Value};

const MAX_DEPTH: usize = 100;

/// What a node counts for beside its text: roughly the memory that it takes.
const NODE_WEIGHT: usize = 100;

/// The most that the nodes of one file may weigh, with every copy made for an anchor or an alias.
const MAX_WEIGHT: usize = 32 << 20;

/// A small file gets a smaller allowance: this much for each of its bytes.
const WEIGHT_PER_BYTE: usize = 2000;

/// The most text that is read again to mend comments.
const REREAD_BYTES: usize = 2 << 20;

/// It never quotes the file, which may hold tokens.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct SyntaxError {
    pub line: usize,
    pub reason: String,
    /// Which character is a `#` with no space before it.
    glued_comment: Option<usize>,
}

impl SyntaxError {
    pub fn new(line: usize, reason: impl Into<String>) -> Self {
        Self { line, reason: reason.into(), glued_comment: None }
    }

    /// Names the cause if it is one that pasting leaves behind. The parser may notice those a line late.
    #[must_use]
    pub fn with_hint(self, text: &str) -> Self {
        let hint = |(index, line): (usize, &str)| match line {
            _ if line.starts_with("```") => Some(Self::new(index + 1, "it is a Markdown fence; remove the ``` lines")),
            _ if line.starts_with('\t') => Some(Self::new(index + 1, "it is indented with a tab; use spaces")),
            _ if line.contains('\u{a0}') => Some(Self::new(index + 1, "it has a no-break space; type a plain one")),
            _ => None,
        };
        text.lines().enumerate().take(self.line).skip(self.line.saturating_sub(2)).find_map(hint).unwrap_or(self)
    }

    pub fn finding(&self, fault: &Fault, path: &std::path::Path) -> Finding {
        let path = path.display();
        fault.error(format!("{path} cannot be read at {self}")).evidence(format!("{path}:{}", self.line))
    }
}

impl From<ScanError> for SyntaxError {
    fn from(error: ScanError) -> Self {
        let reason = match error.kind() {
            ErrorKind::UnexpectedCharacter { .. } => "a value that starts with this character needs quotes".to_owned(),
            ErrorKind::UnknownAnchor => "an alias has no anchor; a value that starts with * needs quotes".to_owned(),
            _ => error.info(),
        };
        let glued_comment = matches!(error.kind(), ErrorKind::CommentNotSeparated).then(|| error.marker().index());
        Self { glued_comment, ..Self::new(error.marker().line(), reason) }
    }
}

/// A file's text: UTF-8, or UTF-16 after a byte order mark. The mark is dropped and CRLF becomes LF.
pub fn decode(bytes: &[u8]) -> Result<String, SyntaxError> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
        text.ok().filter(|_| odd.is_empty()).ok_or_else(|| SyntaxError::new(1, "the text is damaged UTF-16"))
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            let line_ends = bytes.iter().take(error.utf8_error().valid_up_to()).filter(|byte| **byte == b'\n');
            SyntaxError::new(line_ends.count() + 1, "the text is not UTF-8; save the file as UTF-8")
        })?,
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The first document, which is all that RKE2 reads of its own files. `None` if there is none, or it is empty.
pub fn parse(text: &str) -> Result<Option<Node>, SyntaxError> {
    Ok(documents(text).next().transpose()?.filter(|document| !document.is_null()))
}

/// Each document in turn, ending after the first error.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Node, SyntaxError>> {
    let mut text = text.to_owned();
    let mut rereads = REREAD_BYTES / (text.len() + 1);
    loop {
        let mut documents = Vec::new();
        let read = Reader::new(&text).and_then(|mut reader| {
            while let Some(document) = reader.document()? {
                documents.push(document);
            }
            Ok(())
        });
        // go-yaml allows `"a"# comment`, which the parser takes only with a space.
        let comment = read.as_ref().err().and_then(|error| text.char_indices().nth(error.glued_comment?));
        match comment.filter(|_| rereads > 0) {
            Some((at, _)) => text.insert(at, ' '),
            None => return documents.into_iter().map(Ok).chain(read.err().map(|error| Err(error.with_hint(&text)))),
        }
        rereads -= 1;
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines: Vec<&'a str>,
    anchors: BTreeMap<usize, Node>,
    allowance: usize,
    in_flow: bool,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Result<Self, SyntaxError> {
        let is_junk =
            |c: char| c.is_control() && !matches!(c, '\t' | '\r' | '\u{85}') || matches!(c, '\u{fffe}' | '\u{ffff}');
        if let Some(index) = text.split('\n').position(|line| line.contains(is_junk)) {
            return Err(SyntaxError::new(index + 1, "it holds control characters; save the file as UTF-8 text"));
        }
        let options = granit_parser::options! {
            bom_inside_document_as_content: true,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
        };
        let allowance = (text.len() + 1).saturating_mul(WEIGHT_PER_BYTE).min(MAX_WEIGHT);
        let parser = Parser::new_from_str_with_options(text, options);
        Ok(Self { parser, lines: text.lines().collect(), anchors: BTreeMap::new(), allowance, in_flow: false })
    }

    fn document(&mut self) -> Result<Option<Node>, SyntaxError> {
        let document = self.node(0)?;
        // Text that does not belong to the document shows only when its end is asked for.
        self.parser.next().transpose()?;
        Ok(document)
    }

    /// The next node; `None` at the end of a collection or of the text.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, SyntaxError> {
        while let Some((event, span)) = self.parser.next().transpose()? {
            let line = span.start.line();
            self.spend(line, depth, NODE_WEIGHT)?;
            let (anchor, value) = match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    self.refuse_yaml_1_2(&value, style, &span.start)?;
                    (anchor_id, Value::Scalar(scalar(value.into_owned(), style, tag.as_deref(), line)?))
                }
                Event::SequenceStart { anchor_id, style, .. } => (anchor_id, Value::List(self.children(style, depth)?)),
                Event::MappingStart { anchor_id, style, .. } => {
                    let mut children = self.children(style, depth)?.into_iter();
                    (anchor_id, Value::Map(std::iter::from_fn(|| children.next().zip(children.next())).collect()))
                }
                Event::Alias { anchor_id, .. } => {
                    let unfinished = || SyntaxError::new(line, "an anchor's value contains its own alias");
                    let copy = self.anchors.get(&anchor_id).ok_or_else(unfinished)?.clone();
                    self.spend_on_copy(&copy, line, depth)?;
                    (0, copy.value)
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ => continue,
            };
            let node = Node { line, value };
            if anchor != 0 {
                self.spend_on_copy(&node, line, depth)?;
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn children(&mut self, style: StructureStyle, depth: usize) -> Result<Vec<Node>, SyntaxError> {
        let was_in_flow = self.in_flow;
        self.in_flow |= style == StructureStyle::Flow;
        let children = std::iter::from_fn(|| self.node(depth + 1).transpose()).collect();
        self.in_flow = was_in_flow;
        children
    }

    /// What the parser allows but go-yaml does not, as far as people type it.
    fn refuse_yaml_1_2(&self, text: &str, style: ScalarStyle, start: &Marker) -> Result<(), SyntaxError> {
        let is_plain = matches!(style, ScalarStyle::Plain { .. });
        let is_quoted = matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. });
        let line = self.lines.get(start.line().saturating_sub(1)).copied().unwrap_or_default();
        let mut indent = line.chars().take(start.col()).take_while(|c| matches!(c, ' ' | '-' | '\t'));
        let reason = if self.in_flow && is_plain && (text.starts_with(':') || text.contains('?')) {
            "inside brackets, a value with a leading : or any ? needs quotes"
        } else if !self.in_flow && (is_plain || is_quoted) && !text.is_empty() && indent.any(|c| c == '\t') {
            "a tab stands where YAML takes only spaces"
        } else {
            return Ok(());
        };
        Err(SyntaxError::new(start.line(), reason))
    }

    fn spend_on_copy(&mut self, node: &Node, line: usize, depth: usize) -> Result<(), SyntaxError> {
        self.spend(line, depth, NODE_WEIGHT + node.text().len())?;
        let mut spend = |child| self.spend_on_copy(child, line, depth + 1);
        match &node.value {
            Value::Scalar(_) => Ok(()),
            Value::List(items) => items.iter().try_for_each(spend),
            Value::Map(pairs) => pairs.iter().try_for_each(|(key, value)| spend(key).and_then(|()| spend(value))),
        }
    }

    fn spend(&mut self, line: usize, depth: usize, weight: usize) -> Result<(), SyntaxError> {
        if depth > MAX_DEPTH {
            return Err(SyntaxError::new(line, format!("values are nested more than {MAX_DEPTH} deep")));
        }
        let too_much = || SyntaxError::new(line, "it has too many values, or aliases that multiply them");
        self.allowance = self.allowance.checked_sub(weight).ok_or_else(too_much)?;
        Ok(())
    }
}

fn scalar(mut text: String, style: ScalarStyle, tag: Option<&Tag>, line: usize) -> Result<Scalar, SyntaxError> {
    let plain = matches!(style, ScalarStyle::Plain { .. }) && tag.is_none();
    let misfit = || SyntaxError::new(line, "a value does not fit its !! tag");
    let core_tag = tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
    let meaning = match (core_tag.as_deref(), Meaning::of(&text)) {
        (None, meaning) if plain => meaning,
        (Some("null"), meaning @ Meaning::Null)
        | (Some("bool"), meaning @ Meaning::Bool(_))
        | (Some("int"), meaning @ Meaning::Int(_))
        | (Some("float"), meaning @ Meaning::Float(_)) => meaning,
        (Some("float"), Meaning::Int(int)) => Meaning::Float(int as f64),
        (Some("null" | "bool" | "int" | "float"), _) => return Err(misfit()),
        (Some("binary"), _) => {
            let bytes = base64::prelude::BASE64_STANDARD.decode(text.replace('\n', "")).map_err(|_| misfit())?;
            text = String::from_utf8_lossy(&bytes).into_owned();
            Meaning::Text
        }
        _ => Meaning::Text,
    };
    Ok(Scalar { text, plain, meaning })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn read(bytes: &[u8]) -> Result<serde_json::Value, SyntaxError> {
        Ok(parse(&decode(bytes)?)?.map(|node| node.to_json()).unwrap_or_default())
    }

    #[test]
    fn reads_files_as_editors_save_them() {
        let text = "\u{feff}a: é\r\nb:\r\n- 1\r\n";
        let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(read(&bytes), Ok(json!({"a": "é", "b": [1]})));
        }
        for empty in ["", "\n", "# note\n", "---\n", "\u{feff}"] {
            assert_eq!(read(empty.as_bytes()), Ok(json!(null)), "{empty:?}");
        }
    }

    #[test]
    fn follows_anchors_merges_and_tags() {
        let text = "a: &x {p: 1, q: no}\nb: {<<: *x, p: !!str 010}\nc: !!binary aGk=\nd:\n---\nignored: [";
        let expected = json!({"a": {"p": 1, "q": false}, "b": {"p": "010", "q": false}, "c": "hi", "d": null});
        assert_eq!(read(text.as_bytes()), Ok(expected));
    }

    #[test]
    fn an_error_has_its_line_and_none_of_the_text() {
        let broken: [&[u8]; 6] =
            [b"t: @hunter2", b"t: *hunter2", b"t: hunter2: x", b"t: hunter2\xff", b"t: hunter2\0", b"t: !!int hunter2"];
        for line in broken {
            let error = read(&[b"a: 1\n", line, b"\n"].concat()).unwrap_err();
            assert_eq!(error.line, 2, "{error}");
            assert!(!error.reason.contains("hunter2") && !error.reason.contains('@'), "{error}");
        }
    }

    #[test]
    fn takes_and_refuses_what_go_yaml_does() {
        let text = "a: 'é'# one\nb:\t[c,\n \td]# two\ne: ::1\nf: |\n  \tg\n";
        assert_eq!(read(text.as_bytes()), Ok(json!({"a": "é", "b": ["c", "d"], "e": "::1", "f": "\tg\n"})));
        for refused in ["a: [::1]", "a: [https://b?c]", "a:\n-\tb", "\ta: b"] {
            assert!(parse(refused).is_err(), "{refused}");
        }
    }

    #[test]
    fn names_what_pasting_left_behind() {
        for (text, line, cause) in [("```yaml\na: b\n```", 1, "fence"), ("a: b\nc:\u{a0}d\ne: f", 2, "no-break")] {
            let error = parse(text).unwrap_err();
            assert!(error.line == line && error.reason.contains(cause), "{error}");
        }
    }

    #[test]
    fn refuses_bombs() {
        let doubled: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
        let chained: String = (1..900).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
        let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(10_000));
        let bombs = [
            (format!("a0: &a0 x\n{doubled}"), "aliases"),
            (wide, "aliases"),
            (format!("a0: &a0 x\n{chained}"), "nested"),
            ("- ".repeat(200), "nested"),
            ("[".repeat(100_000), ""),
            ("a: &a [*a]".to_owned(), "own alias"),
        ];
        for (bomb, reason) in bombs {
            let error = parse(&bomb).unwrap_err();
            assert!(error.reason.contains(reason), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_or_refused_at_one_of_its_lines(text in r##"([-a1:&*!|>'"#\[\]{},?% \t\né]|: |\n  |---){0,40}"##) {
            for error in documents(&text).filter_map(Result::err) {
                prop_assert!((1..=text.split('\n').count() + 1).contains(&error.line));
            }
        }
    }
}
