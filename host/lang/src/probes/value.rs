//! What goes into a function and what comes out of it, in one form for every language.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Value {
    Null,
    Undefined,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Value>),
    Tuple(Vec<Value>),
    Set(Vec<Value>),
    Map(Vec<(Value, Value)>),
    /// Anything else: how it is shown, and what its own language can make it again from.
    Other(String, String),
}

/// How a language writes values.
pub struct Spelling {
    pub null: &'static str,
    pub truths: [&'static str; 2],
    pub raises: &'static str,
    /// Whether `2.0` is another type than `2`.
    pub has_floats: bool,
}

impl Value {
    /// It and all that is in it.
    pub fn parts(&self) -> Vec<&Self> {
        let inner: Vec<&Self> = match self {
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => items.iter().collect(),
            Self::Map(pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).collect(),
            _ => Vec::new(),
        };
        [self].into_iter().chain(inner.into_iter().flat_map(Self::parts)).collect()
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Null | Self::Undefined)
    }

    /// Whether it can be written as a literal.
    pub fn is_plain(&self) -> bool {
        !self.parts().iter().any(|part| matches!(part, Self::Other(..)))
    }

    /// Whether a test would take the two for equal. Numbers may differ by rounding.
    pub fn is_like(&self, other: &Self) -> bool {
        let number = |it: &Self| if let Self::Bool(truth) = it { Some(f64::from(*truth)) } else { it.number() };
        let all = |a: &[Self], b: &[Self]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_like(b));
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) => all(a, b),
            (Self::Set(a), Self::Set(b)) => a.len() == b.len() && a.iter().all(|a| b.iter().any(|b| a.is_like(b))),
            (Self::Map(a), Self::Map(b)) => {
                a.len() == b.len() && a.iter().all(|a| b.iter().any(|b| a.0.is_like(&b.0) && a.1.is_like(&b.1)))
            }
            (Self::Other(a, _), Self::Other(b, _)) => a == b,
            _ => match number(self).zip(number(other)) {
                Some((a, b)) => (a - b).abs() <= 1e-9 * a.abs().max(b.abs()).max(1.0),
                None => self == other,
            },
        }
    }

    pub fn written(&self, spelling: &Spelling) -> String {
        let list = |items: &[Self]| Vec::from_iter(items.iter().map(|it| it.written(spelling))).join(", ");
        match self {
            Self::Null => spelling.null.into(),
            Self::Undefined => "undefined".into(),
            Self::Bool(truth) => spelling.truths[usize::from(*truth)].into(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) if spelling.has_floats => format!("{number:?}"),
            Self::Float(number) => number.to_string(),
            Self::Text(text) => serde_json::Value::from(text.as_str()).to_string(),
            Self::List(items) => format!("[{}]", list(items)),
            Self::Tuple(items) => format!("({}{})", list(items), if items.len() == 1 { "," } else { "" }),
            Self::Set(items) if items.is_empty() => "set()".into(),
            Self::Set(items) => format!("{{{}}}", list(items)),
            Self::Map(pairs) => {
                let pair =
                    |(key, value): &(Self, Self)| format!("{}: {}", key.written(spelling), value.written(spelling));
                format!("{{{}}}", Vec::from_iter(pairs.iter().map(pair)).join(", "))
            }
            Self::Other(shown, _) => shown.clone(),
        }
    }

    /// Smaller is easier to read.
    fn size(&self) -> usize {
        let own = |part: &&Self| match part {
            Self::Text(text) => 4 + 4 * text.len(),
            Self::Int(number) => 4 + (number.unsigned_abs() | 1).ilog2() as usize + usize::from(*number < 0),
            Self::Float(number) => 4 + number.to_string().len(),
            _ => 4,
        };
        self.parts().iter().map(own).sum()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub arguments: Vec<Value>,
    /// The names of the last of them.
    pub names: Vec<String>,
}

impl Call {
    pub fn size(&self) -> usize {
        self.arguments.iter().map(Value::size).sum()
    }

    pub fn written(&self, function: &str, spelling: &Spelling) -> String {
        let unnamed = std::iter::repeat_n(String::new(), self.arguments.len().saturating_sub(self.names.len()));
        let names = unnamed.chain(self.names.iter().map(|name| format!("{name}=")));
        let arguments = names.zip(&self.arguments).map(|(name, value)| name + &value.written(spelling));
        format!("{function}({})", Vec::from_iter(arguments).join(", "))
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// With what it has printed or done to its arguments, if anything.
    Returns(Value, String),
    /// An error that the code itself raises, by its type.
    Raises(String),
    /// An error that the language raises.
    Crashes(String),
    Hangs,
    /// It went differently a second time, tried to reach outside its process, or was not waited for.
    Unknown,
}

impl Outcome {
    pub fn value(&self) -> Option<&Value> {
        if let Self::Returns(value, _) = self { Some(value) } else { None }
    }

    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Crashes(_) | Self::Hangs)
    }

    /// Whether a caller would be sure to tell the two apart. What a function does counts where it returns nothing.
    pub fn differs_from(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => false,
            (Self::Returns(a @ (Value::Null | Value::Undefined), did), Self::Returns(b, does)) => a != b || did != does,
            (Self::Returns(a, _), Self::Returns(b, _)) => !a.is_like(b),
            _ => self.value().is_some() || other.value().is_some(),
        }
    }

    /// As in "returns `[]`".
    pub fn told(&self, spelling: &Spelling) -> String {
        let clip = |text: &str| ues_core::text::clip(text, 200);
        match self {
            Self::Returns(value, effect) if effect.is_empty() => {
                format!("returns `{}`", clip(&value.written(spelling)))
            }
            Self::Returns(value, effect) => {
                format!("returns `{}` and {}", clip(&value.written(spelling)), clip(effect))
            }
            Self::Raises(error) | Self::Crashes(error) => format!("{} {}", spelling.raises, clip(error)),
            Self::Hangs => "does not return".into(),
            Self::Unknown => "cannot be followed".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Value::*;
    use super::*;

    #[test]
    fn outcomes_differ_only_where_a_test_could_tell() {
        let returns = |value| Outcome::Returns(value, String::new());
        assert!(!returns(Float(0.1 + 0.2)).differs_from(&returns(Float(0.3))));
        assert!(!returns(Set(vec![Int(1), Int(2)])).differs_from(&returns(Set(vec![Float(2.0), Int(1)]))));
        assert!(returns(List(vec![])).differs_from(&returns(Tuple(vec![]))));
        assert!(returns(Null).differs_from(&Outcome::Returns(Null, "prints 1".into())));
        assert!(returns(Null).differs_from(&Outcome::Hangs) && !returns(Null).differs_from(&Outcome::Unknown));
        assert!(!Outcome::Raises("ValueError".into()).differs_from(&Outcome::Crashes("IndexError".into())));
    }
}
