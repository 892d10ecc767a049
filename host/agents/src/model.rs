//! Which of Pi's models a run uses. One is never swapped for another without a word.

use serde::Deserialize;
use ues_core::Problem;
use ues_core::text::listed;

use crate::{Abilities, Sampling};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub provider: String,
    pub id: String,
    #[serde(default)]
    api: String,
    #[serde(default)]
    reasoning: bool,
    #[serde(default)]
    input: Vec<String>,
    #[serde(default)]
    pub(crate) base_url: String,
    /// As Pi's entry has it.
    #[serde(default, rename = "contextWindow")]
    pub declared_window: usize,
    #[serde(skip)]
    pub abilities: Abilities,
}

impl Model {
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    pub fn sees_images(&self) -> bool {
        self.input.iter().any(|kind| kind == "image")
    }

    /// The tokens that a conversation can have, or zero where that is not known.
    pub fn window(&self) -> usize {
        [self.declared_window].into_iter().chain(self.abilities.window).filter(|it| *it > 0).min().unwrap_or(0)
    }

    /// Whether a reply that is begun for it may be continued.
    pub fn takes_prefill(&self) -> bool {
        self.takes_sampling() && self.abilities.prefill != Some(false)
    }

    pub fn thinks(&self) -> bool {
        self.reasoning || self.abilities.thinks == Some(true)
    }

    /// The hosted models that Pi knows to reason refuse even a temperature.
    fn takes_sampling(&self) -> bool {
        self.api == "openai-completions" && !self.reasoning && self.abilities.sampling != Some(false)
    }

    /// As much of `wanted` as this model can be sent.
    pub(crate) fn fitted(&self, wanted: &Sampling) -> Option<Sampling> {
        let prefill = if self.takes_prefill() { wanted.prefill.clone() } else { String::new() };
        // A thought must not be cut short, and at a low temperature it goes round in circles.
        let has_room = self.thinks() && prefill.is_empty();
        (self.takes_sampling() && !has_room).then(|| Sampling { prefill, ..wanted.clone() })
    }
}

/// `wanted` is `provider/id`, or an id that one provider alone has. Without it, Pi's own choice stands.
pub(crate) fn choose(available: &[Model], wanted: Option<&str>, pis_choice: Option<&Model>) -> Result<Model, Problem> {
    let no_model = || {
        Problem::new(
            "no-model",
            "Pi has no model that it can use",
            "run `pi` and then `/login`, or add a local server to Pi's models.json",
        )
    };
    let Some(wanted) = wanted else {
        return available
            .iter()
            .find(|model| pis_choice.is_some_and(|choice| choice.name() == model.name()))
            .cloned()
            .ok_or_else(no_model);
    };
    let by_id: Vec<&Model> = available.iter().filter(|model| model.id == wanted).collect();
    match (available.iter().find(|model| model.name().eq_ignore_ascii_case(wanted)), &by_id[..]) {
        (Some(model), _) | (None, &[model]) => Ok(model.clone()),
        _ if available.is_empty() => Err(no_model()),
        _ => {
            let (provider, id) = wanted.split_once('/').unwrap_or(("", wanted));
            let mut nearest: Vec<&Model> = available.iter().collect();
            nearest.sort_by_key(|model| (!model.id.contains(id), model.provider != provider));
            Err(Problem::new(
                "unknown-model",
                format!("Pi has no usable model `{wanted}`"),
                format!(
                    "pass --model with one that `pi --list-models` shows: {}",
                    listed(nearest.iter().map(|model| model.name()))
                ),
            ))
        }
    }
}
