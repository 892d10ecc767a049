//! What the user says during a run, and whether it has reached a role that could act on it.

use std::cell::RefCell;
use std::task::Poll;

use serde::Serialize;
use tokio::sync::mpsc::UnboundedReceiver;
use ues_core::text::clip;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Steer {
    pub text: String,
    pub in_time: bool,
}

/// Each method takes `acts`: whether the role that is told makes the change or the answer.
pub struct Steering {
    incoming: RefCell<Option<UnboundedReceiver<String>>>,
    said: RefCell<Vec<Steer>>,
}

impl Steering {
    pub(crate) fn new(incoming: Option<UnboundedReceiver<String>>) -> Self {
        Self { incoming: RefCell::new(incoming), said: RefCell::default() }
    }

    pub(crate) async fn next(&self, acts: bool) -> String {
        let text =
            std::future::poll_fn(|context| match self.incoming.borrow_mut().as_mut().map(|it| it.poll_recv(context)) {
                Some(Poll::Ready(Some(text))) => Poll::Ready(text),
                _ => Poll::Pending,
            })
            .await;
        self.said.borrow_mut().push(Steer { text: text.clone(), in_time: acts });
        text
    }

    pub fn so_far(&self) -> Vec<Steer> {
        let new = std::iter::from_fn(|| self.incoming.borrow_mut().as_mut()?.try_recv().ok());
        self.said.borrow_mut().extend(new.map(|text| Steer { text, in_time: false }));
        self.said.borrow().clone()
    }

    fn tell(&self, acts: bool, is_told: impl Fn(&Steer) -> bool) -> String {
        let told = self.so_far().into_iter().filter(is_told);
        let told = told.map(|it| format!("\nThe user adds: {}", clip(&it.text, 2000))).collect();
        self.said.borrow_mut().iter_mut().for_each(|it| it.in_time |= acts);
        told
    }

    /// As the end of a conversation's first message.
    pub(crate) fn all(&self, acts: bool) -> String {
        self.tell(acts, |_| true)
    }

    /// As the end of a later one.
    pub(crate) fn unheeded(&self, acts: bool) -> String {
        self.tell(acts, |it| !it.in_time)
    }
}
