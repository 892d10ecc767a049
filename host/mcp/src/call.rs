//! One call of a tool, with its progress and its cancellation. It has a thread to itself, so that it holds up no other.

use std::sync::Arc;

use anyhow::{Context, Result};
use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam};
use rmcp::service::RequestContext;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use ues_api::{Environment, Event, Observer};
use ues_core::Problem;

use crate::Server;
use crate::tools::{Call, Name};

const STACK_BYTES: usize = 8 << 20;

/// Nobody is there to ask, so a missing grant is BLOCKED.
#[derive(Clone)]
pub struct Progress(mpsc::UnboundedSender<String>);

impl Observer for Progress {
    fn event(&self, event: &Event) {
        let _ = self.0.send(match event {
            Event::Progress { stage, detail, .. } => format!("{stage} {detail}").trim().into(),
            Event::Warning { message } | Event::Notice { message } => (*message).into(),
            Event::Question { text, .. } => (*text).into(),
        });
    }
}

impl Server {
    pub(crate) async fn call(
        &self,
        name: Name,
        arguments: JsonObject,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        match self.follow(name, arguments, context).await {
            Ok(result) => CallToolResult::structured(result),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(Problem::explain(&error))]),
        }
    }

    async fn follow(&self, name: Name, arguments: JsonObject, context: RequestContext<RoleServer>) -> Result<Value> {
        let supervisor = self.environment.supervisor.subordinate();
        let ((report, mut steps), (finish, mut finished)) = (mpsc::unbounded_channel(), oneshot::channel());
        let environment = Environment { supervisor: supervisor.clone(), ..self.environment.clone() };
        let call = Call { environment, workspace: self.workspace.clone(), progress: Progress(report) };
        let at_work = Arc::clone(&self.at_work).read_owned().await;
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let _ = finish.send(runtime.map_err(Into::into).and_then(|it| it.block_on(call.make(name, arguments))));
            drop(at_work);
        })?;
        let (token, mut step) = (context.meta.get_progress_token(), 0.0);
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled(), if supervisor.check_cancelled().is_ok() => supervisor.cancel(),
                Some(message) = steps.recv() => {
                    step += 1.0;
                    if let Some(token) = token.clone().filter(|_| !context.ct.is_cancelled()) {
                        let progress = ProgressNotificationParam::new(token, step).with_message(message);
                        let _ = context.peer.notify_progress(progress).await;
                    }
                }
                result = &mut finished => return result.context("UES has crashed, and nothing is verified")?,
            }
        }
    }
}
