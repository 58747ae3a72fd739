//! The step from checked options to a module's own type, and what only that type's `Deserialize` can tell.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::spec::{Field, Kind};

/// Why serde refused the options.
#[derive(PartialEq)]
pub struct Rejection {
    /// As in `nodes[2].name`; `None` if serde lost track, as it does in a flattened struct.
    option: Option<String>,
    reason: String,
}

/// Offers a value to one place in the options, and tells what serde has against it.
type Probe<'a> = &'a dyn Fn(Value) -> Option<Rejection>;

pub fn deserialize<T: DeserializeOwned>(options: &Value) -> Result<T, Rejection> {
    serde_path_to_error::deserialize(options).map_err(|error| Rejection {
        option: error.path().iter().next().map(|_| error.path().to_string()),
        reason: error.inner().to_string(),
    })
}

pub fn build<T: DeserializeOwned>(spec: &[Field], options: Value) -> Result<T, String> {
    deserialize(&options).map_err(|Rejection { option, reason }| {
        let option = option.or_else(|| culprit(spec, &options, &reason, &|fewer| deserialize::<T>(&fewer).err()));
        explain(spec, option.as_deref(), &reason)
    })
}

/// The optional option without which serde no longer gives this reason.
fn culprit(spec: &[Field], options: &Value, reason: &str, probe: Probe) -> Option<String> {
    let options = options.as_object()?;
    let mut suspects = spec.iter().filter(|field| !field.required && options.contains_key(&field.name));
    let culprit = suspects.find(|field| {
        let mut fewer = options.clone();
        fewer.shift_remove(&field.name);
        probe(fewer.into()).is_none_or(|rejection| rejection.reason != reason)
    });
    culprit.map(|field| field.name.clone())
}

/// Serde quotes what it refuses, which may be a secret that only the module would have recognised.
fn explain(spec: &[Field], option: Option<&str>, reason: &str) -> String {
    let quotes_value = reason.starts_with("invalid type: ") || reason.starts_with("invalid value: ");
    let reason = match reason.rsplit_once(", expected ") {
        Some((_, expected)) if quotes_value => &format!("expected {expected}"),
        _ if option.is_some_and(|path| is_secret(spec, path)) => "it is not in the expected form",
        _ => reason,
    };
    match option {
        Some(option) => format!("argument '{option}' is invalid: {reason}"),
        None => format!("the options are invalid: {reason}"),
    }
}

fn is_secret(spec: &[Field], path: &str) -> bool {
    let (head, tail) = path.split_once('.').unwrap_or((path, ""));
    let field = spec.iter().find(|field| head.split('[').next() == Some(&field.name));
    field.is_some_and(|field| field.secret || field.kind.sub_fields().is_some_and(|fields| is_secret(fields, tail)))
}

/// A schema calls a path, a version and plain text all "string". How serde refuses a value tells them apart.
pub fn refine(fields: &mut [Field], probe: Probe) {
    // Serde gets to a flattened struct only once it has the required options around it.
    let required = samples(fields);
    let baseline = probe(required.clone().into());
    for field in fields {
        let probe = |value| {
            let others = required.clone().into_iter().filter(|(name, _)| *name != field.name);
            probe([(field.name.clone(), value)].into_iter().chain(others).collect())
        };
        refine_kind(&mut field.kind, &probe);
        if matches!(field.kind, Kind::Str) && !field.required {
            let when_blank = probe("".into());
            field.blank_is_absent = when_blank.is_some() && when_blank != baseline;
        }
    }
}

fn refine_kind(kind: &mut Kind, probe: Probe) {
    match kind {
        Kind::Str if probe(true.into()).is_some_and(|rejection| rejection.reason.ends_with("expected path string")) => {
            *kind = Kind::Path;
        }
        Kind::List(element) => refine_kind(element, &|value| probe(vec![value].into())),
        Kind::Struct(fields) => refine(fields, probe),
        _ => {}
    }
}

fn samples(fields: &[Field]) -> Map<String, Value> {
    let sample = |kind: &Kind| match kind {
        Kind::Str | Kind::Path | Kind::Raw => "".into(),
        Kind::Bool => false.into(),
        Kind::Int { .. } | Kind::Float => 1.into(),
        Kind::Choice(choices) => choices.first().map(|choice| choice.value.as_str()).into(),
        Kind::List(_) => Value::Array(Vec::new()),
        Kind::Map(_) | Kind::Opaque => Map::new().into(),
        Kind::Struct(fields) => samples(fields).into(),
    };
    fields.iter().filter(|field| field.required).map(|field| (field.name.clone(), sample(&field.kind))).collect()
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use schemars::JsonSchema;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::spec;

    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only its refusals are tested")]
    struct Options {
        #[schemars(extend("no_log" = true))]
        hidden: Option<Vec<IpAddr>>,
    }

    #[test]
    fn a_parser_s_own_words_about_a_secret_are_left_out() {
        let refusal = build::<Options>(&spec::options::<Options>(), json!({"hidden": ["x"]})).unwrap_err();
        assert_eq!(refusal, "argument 'hidden[0]' is invalid: it is not in the expected form");
    }
}
