//! Which of Pi's models a run uses. One is never swapped for another without a word.

use serde::Deserialize;
use ues_core::Problem;
use ues_core::text::listed;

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
    pub context_window: usize,
}

impl Model {
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    pub fn sees_images(&self) -> bool {
        self.input.iter().any(|kind| kind == "image")
    }

    /// A model that reasons first must not be cut short or have words put in its mouth.
    pub(crate) fn takes_sampling(&self) -> bool {
        self.api == "openai-completions" && !self.reasoning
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
