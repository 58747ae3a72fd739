//! The argument spec and the list of results, derived from a module's types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::typed;

/// One option or result.
pub struct Field {
    pub name: String,
    /// One entry per paragraph.
    pub description: Vec<String>,
    pub kind: Kind,
    pub required: bool,
    pub nullable: bool,
    pub default: Option<Value>,
    pub secret: bool,
    /// Optional text that is parsed and can never be empty, such as a version. Roles pass "" for "not given".
    pub blank_is_absent: bool,
}

pub enum Kind {
    Str,
    Path,
    Bool,
    Int {
        minimum: i128,
        maximum: i128,
    },
    Float,
    Choice(Vec<Choice>),
    List(Box<Kind>),
    /// Any keys, with values of one kind.
    Map(Box<Kind>),
    Struct(Vec<Field>),
    /// A mapping that only serde judges, such as another module's registered result.
    Opaque,
    Raw,
}

pub struct Choice {
    pub value: String,
    pub description: String,
}

pub fn options<T: DeserializeOwned + JsonSchema>() -> Vec<Field> {
    let mut fields = fields(&schema::<T>(SchemaSettings::default().for_deserialize()));
    typed::refine(&mut fields, &|options| typed::deserialize::<T>(&options).err());
    fields
}

pub fn results<T: JsonSchema>() -> Vec<Field> {
    fields(&schema::<T>(SchemaSettings::default().for_serialize()))
}

fn schema<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    T::json_schema(&mut settings.into_generator()).to_value()
}

fn fields(schema: &Value) -> Vec<Field> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let is_required = |name: &str| items(&schema["required"]).iter().any(|required| required == name);
    properties.map(|(name, property)| Field::new(name, property, is_required(name))).collect()
}

impl Field {
    fn new(name: &str, schema: &Value, required: bool) -> Self {
        let kind = Kind::new(schema);
        let mut description = paragraphs(schema["description"].as_str().unwrap_or_default());
        let documented = kind.choices().iter().filter(|choice| !choice.description.is_empty());
        description.extend(documented.map(|choice| format!("V({}): {}", choice.value, choice.description)));
        Self {
            name: name.to_owned(),
            description,
            kind,
            required,
            nullable: allows_null(schema),
            default: schema.get("default").filter(|default| !default.is_null()).cloned(),
            secret: is_secret(schema),
            blank_is_absent: false,
        }
    }
}

impl Kind {
    fn new(outer: &Value) -> Self {
        let schema = without_null(outer);
        if outer["opaque"] == true || schema["opaque"] == true {
            return Self::Opaque;
        }
        if let Some(choices) = choices(schema) {
            return Self::Choice(choices);
        }
        let types: Vec<_> = types(schema).filter(|name| *name != "null").collect();
        match types[..] {
            ["string"] => Self::Str,
            ["boolean"] => Self::Bool,
            ["number"] => Self::Float,
            ["integer"] => {
                let bound = |key: &str| schema[key].as_number()?.as_i128();
                let (lowest, highest) = match schema["format"].as_str() {
                    Some("int32") => (i32::MIN.into(), i32::MAX.into()),
                    Some("uint32") => (0, u32::MAX.into()),
                    Some("uint64" | "uint") => (0, u64::MAX.into()),
                    _ => (i64::MIN.into(), i64::MAX.into()),
                };
                Self::Int { minimum: bound("minimum").unwrap_or(lowest), maximum: bound("maximum").unwrap_or(highest) }
            }
            ["array"] => Self::List(Box::new(Self::new(&schema["items"]))),
            ["object"] if schema["properties"].is_object() => Self::Struct(fields(schema)),
            ["object"] => Self::Map(Box::new(Self::new(&schema["additionalProperties"]))),
            _ => Self::Raw,
        }
    }

    /// Ansible's name for the type.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Str | Self::Choice(_) => "str",
            Self::Path => "path",
            Self::Bool => "bool",
            Self::Int { .. } => "int",
            Self::Float => "float",
            Self::List(_) => "list",
            Self::Map(_) | Self::Struct(_) | Self::Opaque => "dict",
            Self::Raw => "raw",
        }
    }

    /// The kind of a list's elements; any other kind is its own element.
    pub fn element(&self) -> &Self {
        if let Self::List(element) = self { element } else { self }
    }

    pub fn choices(&self) -> &[Choice] {
        if let Self::Choice(choices) = self.element() { choices } else { &[] }
    }

    pub fn sub_fields(&self) -> Option<&[Field]> {
        if let Self::Struct(fields) = self.element() { Some(fields) } else { None }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    items(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str)
}

fn allows_null(schema: &Value) -> bool {
    types(schema).any(|name| name == "null") || items(&schema["anyOf"]).iter().any(allows_null)
}

/// The `T` of an `Option<T>` that is spelled as two alternatives.
fn without_null(schema: &Value) -> &Value {
    match items(&schema["anyOf"]) {
        [inner, null] if null["type"] == "null" => inner,
        _ => schema,
    }
}

fn is_secret(schema: &Value) -> bool {
    let inner = without_null(schema);
    let mut contents = ["items", "additionalProperties"].into_iter().filter_map(|key| inner.get(key));
    schema["no_log"] == true || inner["no_log"] == true || contents.any(is_secret)
}

/// A unit enum is one `enum`, or a `oneOf` in which each documented variant is a `const`.
fn choices(schema: &Value) -> Option<Vec<Choice>> {
    if let Some(variants) = schema["oneOf"].as_array() {
        let groups: Vec<_> = variants.iter().map(choices).collect::<Option<_>>()?;
        return Some(groups.into_iter().flatten().collect());
    }
    if let Some(value) = schema["const"].as_str() {
        let description = paragraphs(schema["description"].as_str().unwrap_or_default()).join(" ");
        return Some(vec![Choice { value: value.to_owned(), description }]);
    }
    let values = schema["enum"].as_array()?.iter().filter(|value| !value.is_null());
    values.map(|value| Some(Choice { value: value.as_str()?.to_owned(), description: String::new() })).collect()
}

fn paragraphs(comment: &str) -> Vec<String> {
    let unwrapped = comment.split("\n\n").map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
    unwrapped.filter(|paragraph| !paragraph.is_empty()).collect()
}
