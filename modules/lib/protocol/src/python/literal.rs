//! `ast.literal_eval`, for what `repr` makes of data: this is how a dict looks once Jinja has turned it into text.

use serde_json::{Map, Value};

const MAX_DEPTH: usize = 127;

/// Tuples become lists, and keys become text as they would in JSON.
pub fn literal(text: &str) -> Option<Value> {
    let mut parser = Parser { rest: text };
    let value = parser.value(0)?;
    parser.rest.trim_ascii().is_empty().then_some(value)
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            None
        } else if self.eat('{') {
            let mut entries = Map::new();
            self.items('}', &mut |parser| {
                let key = parser.value(depth + 1).filter(|key| !key.is_array() && !key.is_object())?;
                let value = parser.eat(':').then(|| parser.value(depth + 1))??;
                entries.insert(key.as_str().map_or_else(|| key.to_string(), str::to_owned), value);
                Some(())
            })?;
            Some(entries.into())
        } else if let Some((_, close)) = [('[', ']'), ('(', ')')].into_iter().find(|(open, _)| self.eat(*open)) {
            let mut items = Vec::new();
            let has_comma = self.items(close, &mut |parser| parser.value(depth + 1).map(|item| items.push(item)))?;
            if close == ')' && items.len() == 1 && !has_comma { items.pop() } else { Some(items.into()) }
        } else if let Some(quote) = ['\'', '"'].into_iter().find(|quote| self.eat(*quote)) {
            self.string(quote).map(Value::from)
        } else {
            self.word()
        }
    }

    /// Reads up to `close`, and tells whether there was a comma.
    fn items(&mut self, close: char, item: &mut dyn FnMut(&mut Self) -> Option<()>) -> Option<bool> {
        let mut has_comma = false;
        while !self.eat(close) {
            item(self)?;
            if !self.eat(',') {
                return self.eat(close).then_some(has_comma);
            }
            has_comma = true;
        }
        Some(has_comma)
    }

    fn string(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.next()? {
                '\n' | '\r' | '\0' => return None,
                '\\' => match self.next()? {
                    '\n' => {}
                    'n' => text.push('\n'),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    'x' => text.push(self.code_point(2)?),
                    'u' => text.push(self.code_point(4)?),
                    'U' => text.push(self.code_point(8)?),
                    plain @ ('\\' | '\'' | '"') => text.push(plain),
                    // Escapes that `repr` never writes are refused rather than misread.
                    'a' | 'b' | 'f' | 'v' | 'N' | '0'..='7' => return None,
                    other => text.extend(['\\', other]),
                },
                end if end == quote => return Some(text),
                other => text.push(other),
            }
        }
    }

    fn code_point(&mut self, digits: usize) -> Option<char> {
        char::from_u32((0..digits).try_fold(0, |code, _| Some(code * 16 + self.next()?.to_digit(16)?))?)
    }

    fn word(&mut self) -> Option<Value> {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))?;
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        match word {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            "None" => Some(Value::Null),
            "true" | "false" | "null" => None,
            number => super::load_json(&format!("{number} ")).ok(),
        }
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }
}
