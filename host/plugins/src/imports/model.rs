//! The `model` import. The model is the caller's, so each prompt is handed out of the instance.

use std::time::Instant;

use tokio::sync::oneshot;

use super::{Imports, Refusal};
use crate::Grants;
pub use crate::bindings::ues::component::model::Prompt;

/// Limit: Components | A proposer's requests to the model, in one call | {} | Refused
const MAX_COMPLETIONS: usize = 8;

/// A prompt, and where its answer goes. `None` is for a model that has given none.
pub(crate) type Asked = (Prompt, oneshot::Sender<Option<String>>);

impl Imports {
    pub(super) async fn complete(&mut self, prompt: Prompt) -> Result<String, Refusal> {
        let asker = self.asker.clone().ok_or(Refusal::Denied("only a proposer can ask the model".into()))?;
        self.require(Grants { model: true, ..Grants::default() })?;
        self.completions += 1;
        if self.completions > MAX_COMPLETIONS {
            return Err(Refusal::Denied(format!("it has asked {MAX_COMPLETIONS} times")));
        }
        let Prompt { text, temperature, max_tokens } = &prompt;
        if text.len() > 64 << 10 || !(0.0..=2.0).contains(temperature) || !(1..=4096).contains(max_tokens) {
            return Err(Refusal::Denied("the prompt, its temperature or its length is out of range".into()));
        }
        let ((sender, answer), asked) = (oneshot::channel(), Instant::now());
        let _ = asker.send((prompt, sender));
        let answer = answer.await.ok().flatten();
        self.deadline += asked.elapsed();
        answer.ok_or(Refusal::Failed("the model gave no answer".into()))
    }
}
