//! Checks options against the spec in ansible-core's order and with its messages, and stops at the first error.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::arguments::Arguments;
use crate::module::{About, Run};
use crate::spec::{Choice, Field, Kind};
use crate::{coerce, python};

type Options = Map<String, Value>;

/// Returns the options in the form that serde takes, and tells `run` their secrets.
pub fn validate(about: &About, spec: &[Field], arguments: Arguments, run: &Run) -> Result<Value, String> {
    let mut options = arguments.options;
    hide_secrets(spec, &options, run)?;
    drop_blanks(spec, &mut options);
    check_exclusive(about.mutually_exclusive, &options)?;
    let mut validator = Validator::default();
    validator.check(spec, &mut options)?;
    if !arguments.ignore_unknown {
        validator.check_unsupported(about.name)?;
    }
    // Coercion can respell a secret or split it.
    hide_secrets(spec, &options, run)?;
    validator.out_of_range.map_or(Ok(options.into()), Err)
}

/// Ansible looks for secrets first, so this is also where it first meets malformed sub-options.
fn hide_secrets(spec: &[Field], options: &Options, run: &Run) -> Result<(), String> {
    let given = || spec.iter().filter_map(|field| Some((field, options.get(&field.name)?)));
    given().filter(|(field, _)| field.secret).for_each(|(_, value)| hide(value, run));
    for (field, value) in given().filter(|(_, value)| !value.is_null()) {
        let Some(fields) = field.kind.sub_fields() else { continue };
        for item in one_or_many(value) {
            match item {
                Value::Object(options) => hide_secrets(fields, options, run)?,
                Value::String(_) => {
                    let options = coerce::dict(item).map_err(|why| type_error(field, item, "", &why))?;
                    hide_secrets(fields, &options, run)?;
                }
                _ => return Err(type_error(field, item, "", "sub-options must be a dict")),
            }
        }
    }
    Ok(())
}

fn hide(value: &Value, run: &Run) {
    match value {
        Value::String(_) | Value::Number(_) => run.hide([python::str(value)]),
        Value::Array(items) => items.iter().for_each(|item| hide(item, run)),
        Value::Object(entries) => entries.values().for_each(|item| hide(item, run)),
        Value::Null | Value::Bool(_) => {}
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn one_or_many_mut(value: &mut Value) -> &mut [Value] {
    match value {
        Value::Array(items) => items,
        one => std::slice::from_mut(one),
    }
}

fn drop_blanks(spec: &[Field], options: &mut Options) {
    for field in spec.iter().filter(|field| field.blank_is_absent) {
        if options.get(&field.name).and_then(Value::as_str).is_some_and(|text| text.trim().is_empty()) {
            options.remove(&field.name);
        }
    }
}

fn check_exclusive(sets: &[&[&str]], options: &Options) -> Result<(), String> {
    let clashes = sets.iter().filter(|set| set.iter().filter(|name| options.contains_key(**name)).count() > 1);
    let clashes: Vec<_> = clashes.map(|set| set.join("|")).collect();
    if clashes.is_empty() { Ok(()) } else { Err(format!("parameters are mutually exclusive: {}", clashes.join(", "))) }
}

fn type_error(field: &Field, value: &Value, place: &str, why: &str) -> String {
    let (name, given, wanted) = (&field.name, python::type_name(value), field.kind.name());
    format!("argument '{name}' is of type {given}{place} and we were unable to convert to {wanted}: {why}")
}

#[derive(Default)]
struct Validator<'a> {
    /// The options that enclose the ones being checked.
    parents: Vec<&'a str>,
    /// Reported after Ansible's other errors, as is `out_of_range`.
    unsupported: BTreeSet<String>,
    first_unsupported: Option<(String, &'a [Field])>,
    out_of_range: Option<String>,
}

impl<'a> Validator<'a> {
    fn check(&mut self, spec: &'a [Field], options: &mut Options) -> Result<(), String> {
        self.take_unsupported(spec, options);
        let missing = sorted_names(spec.iter().filter(|field| field.required && !options.contains_key(&field.name)));
        if !missing.is_empty() {
            return Err(format!("missing required arguments: {missing}{}", self.found_in("", "")));
        }
        for field in spec {
            // Serde fills in defaults, but would not expand a path.
            if let (Kind::Path, Some(default)) = (&field.kind, &field.default) {
                options.entry(&field.name).or_insert_with(|| default.clone());
            }
            options.get_mut(&field.name).map_or(Ok(()), |value| self.convert(field, value))?;
        }
        for field in spec {
            options.get_mut(&field.name).map_or(Ok(()), |value| self.check_value(field, value))?;
        }
        for field in spec {
            let (Some(fields), Some(value)) = (field.kind.sub_fields(), options.get_mut(&field.name)) else { continue };
            self.parents.push(&field.name);
            for options in one_or_many_mut(value).iter_mut().filter_map(Value::as_object_mut) {
                drop_blanks(fields, options);
                self.check(fields, options)?;
            }
            self.parents.pop();
        }
        // To serde, an optional value that was not given is a missing key, whatever its type.
        options
            .retain(|name, value| !value.is_null() || spec.iter().any(|field| field.required && field.name == *name));
        Ok(())
    }

    fn found_in(&self, open: &str, close: &str) -> String {
        if self.parents.is_empty() {
            String::new()
        } else {
            format!(" found in {open}{}{close}", self.parents.join(" -> "))
        }
    }

    fn convert(&self, field: &Field, value: &mut Value) -> Result<(), String> {
        if value.is_null() && !field.required && field.default.is_none() {
            return Ok(());
        }
        coerce::convert(&field.kind, value).map_err(|why| type_error(field, value, &self.found_in("'", "'."), &why))?;
        match (&field.kind, value) {
            (Kind::List(kind), Value::Array(items)) => items.iter_mut().try_for_each(|item| {
                coerce::convert(kind, item).map_err(|why| {
                    let (name, place, given) = (&field.name, self.found_in("'", "'"), python::type_name(item));
                    let option = format!("Elements value for option '{name}'{place}");
                    format!("{option} is of type {given} and we were unable to convert to {}: {why}", kind.name())
                })
            }),
            // Ansible has no types for a dict's values. Scalars are converted, and serde names what is left over.
            (Kind::Map(kind), Value::Object(entries)) => {
                for item in
                    entries.values_mut().filter(|item| item.is_boolean() || item.is_number() || item.is_string())
                {
                    coerce::convert(kind, item).ok();
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn check_value(&mut self, field: &Field, value: &mut Value) -> Result<(), String> {
        let name = &field.name;
        match field.kind.element() {
            Kind::Choice(choices) => {
                check_choices(choices, value)
                    .map_err(|why| format!("value of {name} {why}{}", self.found_in("", "")))?;
            }
            Kind::Int { minimum, maximum } if self.out_of_range.is_none() => {
                let why = one_or_many(value).iter().find_map(|item| out_of_range(item, *minimum, *maximum));
                self.out_of_range = why.map(|why| format!("value of {name} {why}{}", self.found_in("", "")));
            }
            _ => {}
        }
        Ok(())
    }

    fn take_unsupported(&mut self, spec: &'a [Field], options: &mut Options) {
        options.retain(|name, _| {
            let known = spec.iter().any(|field| field.name == *name);
            if !known {
                self.first_unsupported.get_or_insert_with(|| (name.clone(), spec));
                self.unsupported.insert([&self.parents[..], &[name]].concat().join("."));
            }
            known
        });
    }

    fn check_unsupported(&self, module: &str) -> Result<(), String> {
        let Some((first, spec)) = &self.first_unsupported else { return Ok(()) };
        let names = self.unsupported.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        let supported = sorted_names(spec.iter());
        let hint =
            nearest(first, spec).map(|real| format!(" Did you mean '{real}' for '{first}'?")).unwrap_or_default();
        Err(format!(
            "Unsupported parameters for ({module}) module: {names}. Supported parameters include: {supported}.{hint}"
        ))
    }
}

fn sorted_names<'a>(fields: impl Iterator<Item = &'a Field>) -> String {
    let names: BTreeSet<_> = fields.map(|field| field.name.as_str()).collect();
    Vec::from_iter(names).join(", ")
}

fn nearest<'a>(typed: &str, spec: &'a [Field]) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let scored = spec.iter().map(|field| (strsim::jaro_winkler(&typed, &field.name), field.name.as_str()));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score > 0.7).map(|(_, name)| name)
}

fn check_choices(choices: &[Choice], value: &mut Value) -> Result<(), String> {
    let values = || choices.iter().map(|choice| choice.value.as_str());
    let is_choice = |item: &Value| values().any(|choice| item == choice);
    let all = || values().collect::<Vec<_>>().join(", ");
    if let Value::Array(items) = value {
        let strays: Vec<_> = items.iter().filter(|item| !is_choice(item)).map(python::str).collect();
        let error = || format!("must be one or more of: {}. Got no match for: {}", all(), strays.join(", "));
        return if strays.is_empty() { Ok(()) } else { Err(error()) };
    }
    if is_choice(value) {
        return Ok(());
    }
    // YAML has read a choice such as `yes` or `off` as a boolean.
    let synonyms: &[&str] = match value.as_str() {
        Some("True") => &coerce::TRUE_WORDS,
        Some("False") => &coerce::FALSE_WORDS,
        _ => &[],
    };
    let [meant] = values().filter(|choice| synonyms.contains(choice)).collect::<Vec<_>>()[..] else {
        return Err(format!("must be one of: {}, got: {}", all(), python::str(value)));
    };
    *value = meant.into();
    Ok(())
}

fn out_of_range(value: &Value, minimum: i128, maximum: i128) -> Option<String> {
    let number = value.as_number()?;
    let whole = number.as_i128().or_else(|| Some(number.as_f64()? as i128))?;
    if whole < minimum {
        Some(format!("must be at least {minimum}, got: {number}"))
    } else {
        (whole > maximum).then(|| format!("must be at most {maximum}, got: {number}"))
    }
}
