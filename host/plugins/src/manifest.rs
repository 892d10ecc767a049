//! An author's `component.toml`, which travels inside the component. It is the author's word, and grants nothing.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use ues_core::text::{clip, listed};

use crate::bindings::ues::component::settings::Value;
use crate::package::{check_name, is_slug};
use crate::{Grants, Kind};

/// Limit: Components | `component.toml` | {bytes} | Refused
const MAX_BYTES: usize = 16 << 10;

/// What a component is told of its settings.
pub(crate) type Values = BTreeMap<String, Value>;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub name: String,
    pub kind: Kind,
    pub version: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub asks: Grants,
    #[serde(default)]
    pub settings: BTreeMap<String, Setting>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Integer,
    Boolean,
    List,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case", serialize = "camelCase"))]
pub struct Setting {
    r#type: Type,
    #[serde(default)]
    pub required: bool,
    pub default: Option<toml::Value>,
    /// The only texts that it takes, if any are listed.
    #[serde(default)]
    one_of: Vec<String>,
    pub description: Option<String>,
}

impl Setting {
    /// As in "it takes a whole number".
    pub fn takes(&self) -> String {
        let texts = self.one_of.join(", ");
        match self.r#type {
            Type::Integer => "a whole number".into(),
            Type::Boolean => "true or false".into(),
            Type::String if texts.is_empty() => "a string".into(),
            Type::String => format!("one of {texts}"),
            Type::List if texts.is_empty() => "a list of strings".into(),
            Type::List => format!("some of {texts}"),
        }
    }

    fn value(&self, given: &toml::Value) -> Option<Value> {
        let text = |it: &toml::Value| {
            it.as_str().map(String::from).filter(|text| self.one_of.is_empty() || self.one_of.contains(text))
        };
        match self.r#type {
            Type::String => text(given).map(Value::Text),
            Type::Integer => given.as_integer().map(Value::Number),
            Type::Boolean => given.as_bool().map(Value::Flag),
            Type::List => {
                let items = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
                items.iter().map(text).collect::<Option<_>>().map(Value::Texts)
            }
        }
    }

    /// What the `words` that were given for it on a command line stand for.
    pub fn typed(&self, words: &[&str]) -> toml::Value {
        let last = words.last().copied().unwrap_or_default();
        match self.r#type {
            Type::List => words.to_vec().into(),
            Type::String => last.into(),
            Type::Integer | Type::Boolean => last.parse().unwrap_or(last.into()),
        }
    }
}

impl Manifest {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_BYTES, "it is larger than {} KiB", MAX_BYTES >> 10);
        let manifest: Self = toml::from_str(text).map_err(|error| anyhow!("{}", error.to_string().trim_end()))?;
        check_name(&manifest.name)?;
        manifest.asks.check_names()?;
        for (name, setting) in &manifest.settings {
            ensure!(is_slug(name), "the setting {name:?} is not named in lower case with dashes");
            let fits = setting.default.as_ref().is_none_or(|default| setting.value(default).is_some());
            ensure!(fits, "the default of `{name}` is not {}", setting.takes());
        }
        Ok(manifest)
    }
}

pub(crate) fn defaults(declared: &BTreeMap<String, Setting>) -> Values {
    declared.iter().filter_map(|(name, it)| Some((name.clone(), it.value(it.default.as_ref()?)?))).collect()
}

/// The defaults with what is `given`, or what is wrong with that.
pub(crate) fn values(declared: &BTreeMap<String, Setting>, given: &toml::Table) -> Result<Values, String> {
    let mut values = defaults(declared);
    for (name, value) in given {
        let known = if declared.is_empty() { "none".into() } else { listed(declared.keys()) };
        let setting = declared.get(name).ok_or(format!("has no setting `{}`; it has {known}", clip(name, 80)))?;
        let wrong = || format!("takes {} for `{name}`, and not {}", setting.takes(), clip(&value.to_string(), 80));
        values.insert(name.clone(), setting.value(value).ok_or_else(wrong)?);
    }
    match declared.iter().find(|(name, setting)| setting.required && !values.contains_key(*name)) {
        Some((name, setting)) => Err(format!("needs the setting `{name}`, which takes {}", setting.takes())),
        None => Ok(values),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_held_to_what_the_manifest_declares() {
        let text = "name = 'a'\nkind = 'gate'\n[settings]\npaths = { type = 'list', required = true }\n\
                    level = { type = 'string', one-of = ['low', 'high'], default = 'low' }";
        let declared = Manifest::parse(text).unwrap().settings;
        let read = |given: &str| values(&declared, &given.parse().unwrap());
        let wanted = [("level".into(), Value::Text("low".into())), ("paths".into(), Value::Texts(vec!["db".into()]))];
        assert_eq!(read("paths = 'db'"), Ok(wanted.into()));
        for (given, cause) in [
            ("", "needs the setting `paths`"),
            ("paths = [1]", "a list of strings"),
            ("paths = []\nlevel = 'mid'", "one of low, high"),
            ("path = []", "it has level, paths"),
        ] {
            assert!(read(given).unwrap_err().contains(cause), "{given}");
        }
        assert!(Manifest::parse(&text.replace("default = 'low'", "default = 3")).is_err());
    }
}
